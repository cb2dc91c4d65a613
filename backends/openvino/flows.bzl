"""OpenVINO's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "openvino",
    flows = {
        "openvino": [],
        "openvino_int8": [],
    },
    overlay = dict(requirements = Label(":requirements.txt")),
)
