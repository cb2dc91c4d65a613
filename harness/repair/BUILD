load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "repair")

py_module(
    name = "fixing",
    deps = [
        ":floats",
        ":record",
        ":stock",
        "//harness:case",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/cost:arithmetic",
        "//harness/diagnose:culprits",
        "//harness/diagnose:driver",
        "//harness/diagnose:experiments",
        "//harness/diagnose:failures",
        "//harness/diagnose:search",
        "//harness/faults:choices",
        "//harness/faults:masking",
        "//harness/graph:names",
        "//harness/graph:op",
        "//harness/graph:origins",
        "//harness/scheduling:host",
        "//harness/sources:building",
        "//harness/sources:prepare",
        "//harness/sources:users_model",
        "//harness/verdict:quality",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "floats",
    deps = [
        ":stock",
        "//harness:errors",
        "//harness:flow",
        "//harness/diagnose:driver",
        "//harness/diagnose:search",
        "//harness/faults:choices",
        "//harness/faults:kept_in_float",
        "//harness/graph:grids",
        "//harness/graph:op",
        "//harness/sources:prepare",
        "//harness/sources:users_model",
        "//harness/stages:build",
        "//harness/stages:quantize",
        "//harness/stages:reference",
        "//harness/verdict:fidelity",
        "//harness/verdict:quality",
    ],
)

py_module(
    name = "record",
    deps = ["//harness:result"],
)

py_module(
    name = "stock",
    deps = [
        "//harness:flow",
        "//harness/cost:left_out",
    ],
)
