"""Core ML's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "coreml",
    slow = True,
    flows = {
        "coreml": ["models", "operators"],
        "coreml_fp32": ["operators"],
        "coreml_ios15": ["operators"],
        "coreml_mil": ["generated", "operators"],
        "coreml_static_int8": ["operators"],
    },
    only_lowers = ["coreml", "coreml_fp32", "coreml_ios15", "coreml_static_int8"],
    runs_in_part = ["coreml_mil"],
)
