"""Arm's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "arm",
    slow = True,
    flows = {
        "arm_ethos_u55": ["operators"],
        "arm_ethos_u85": ["operators"],
        "arm_tosa_fp": ["operators"],
        "arm_tosa_int": ["operators", "patterns"],
        "arm_vgf_fp": ["operators"],
        "arm_vgf_int": ["operators"],
    },
    overlay = dict(
        requirements = Label(":requirements.txt"),
        conda = ["libvulkan-loader==1.4.357.0", "mesa-lavapipe==26.2.3"],
        env = {"ETCONFORM_LAVAPIPE": "{conda}"},
        # ExecuTorch takes model-converter from the running interpreter's own scripts alone.
        interpreter = True,
    ),
)
