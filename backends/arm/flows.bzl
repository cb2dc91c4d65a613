"""Arm's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "arm",
    flows = {
        "arm_ethos_u55": [],
        "arm_ethos_u85": [],
        "arm_tosa_fp": [],
        "arm_tosa_int": [],
        # ExecuTorch takes no model-converter from an overlay: see README.md.
        "arm_vgf_fp": [],
        "arm_vgf_int": [],
    },
    overlay = dict(
        requirements = Label(":requirements.txt"),
        conda = ["libvulkan-loader==1.4.357.0", "mesa-lavapipe==26.2.3"],
        env = {"ETCONFORM_LAVAPIPE": "{conda}"},
    ),
)
