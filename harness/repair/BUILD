load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "repair")

py_module(
    name = "fixing",
    deps = [
        ":floats",
        ":record",
        "//harness:case",
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/checks:measuring",
        "//harness/diagnose:culprits",
        "//harness/diagnose:experiments",
        "//harness/diagnose:search",
        "//harness/faults:choices",
        "//harness/graph:op",
        "//harness/graph:origins",
        "//harness/scheduling:host",
        "//harness/scheduling:scheduler",
        "//harness/sources:prepare",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "floats",
    deps = [
        "//harness:errors",
        "//harness:flow",
        "//harness/diagnose:search",
        "//harness/faults:kept_in_float",
        "//harness/graph:op",
        "//harness/sources:prepare",
        "//harness/sources:summary",
        "//harness/stages:build",
        "//harness/stages:quantize",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "record",
    deps = ["//harness:result"],
)
