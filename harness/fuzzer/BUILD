load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "fuzzer")

py_module(
    name = "fuzzing",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/baselines:baseline",
        "//harness/diagnose:driver",
        "//harness/faults:catalogue",
        "//harness/reducer:search",
        "//harness/running:results",
        "//harness/scheduling:host",
        "//harness/workers:isolation",
    ],
)
