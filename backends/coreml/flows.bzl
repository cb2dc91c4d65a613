"""Core ML's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "coreml",
    flows = {
        "coreml": [],
        "coreml_fp32": [],
        "coreml_mil": [],
        "coreml_static_int8": [],
    },
)
