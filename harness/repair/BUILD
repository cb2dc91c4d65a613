load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "repair")

py_module(
    name = "trials",
    deps = [
        ":fewest",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:choices",
        "//harness/running:jobs",
    ],
)

py_module(name = "fewest")

py_module(
    name = "fixing",
    deps = [
        ":fewest",
        ":floats",
        ":record",
        ":trials",
        "//harness:case",
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:choices",
        "//harness/faults:op",
        "//harness/pipeline:experiments",
        "//harness/pipeline:measuring",
        "//harness/pipeline:prepare",
        "//harness/pipeline:tracker",
        "//harness/running:host",
        "//harness/running:jobs",
        "//harness/stages:origins",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "floats",
    deps = [
        ":fewest",
        "//harness:errors",
        "//harness:flow",
        "//harness/faults:op",
        "//harness/faults:sparing",
        "//harness/pipeline:prepare",
        "//harness/pipeline:summary",
        "//harness/stages:build",
        "//harness/stages:quantize",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "record",
    deps = ["//harness:result"],
)

py_unit_test(
    name = "fewest_test",
    deps = [
        ":fewest",
        "//harness:machine",
    ],
)
