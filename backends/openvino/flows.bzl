"""OpenVINO's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "openvino",
    slow = True,
    flows = {
        "openvino": ["models", "operators"],
        "openvino_int8": ["operators", "patterns"],
    },
    overlay = dict(requirements = Label(":requirements.txt")),
)
