load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "diagnose")

py_module(
    name = "blame",
    deps = [
        ":own_faults",
        "//harness:case",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/checks:reruns",
        "//harness/pipeline:path",
        "//harness/processors:placing",
        "//harness/sources:prepare",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:reference",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "culprits",
    deps = [
        ":search",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:choices",
        "//harness/scheduling:scheduler",
    ],
)

py_module(
    name = "driver",
    deps = [
        ":experiments",
        ":known_faults",
        "//harness:case",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:fault",
        "//harness/workers:isolation",
        "//harness/workers:pool",
    ],
)

py_module(
    name = "experiments",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:settings",
        "//harness:tracker",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:fault",
        "//harness/graph:op",
        "//harness/sources:prepare",
        "//harness/stages:build",
    ],
)

py_module(
    name = "known_faults",
    deps = [
        "//harness:failure",
        "//harness:result",
        "//harness/faults:fault",
    ],
)

py_module(
    name = "own_faults",
    deps = [
        "//harness:execute",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/sources:prepare",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:own_export",
        "//harness/verdict:compare",
        "//harness/verdict:raw",
    ],
)

py_module(name = "search")

py_unit_test(
    name = "search_test",
    deps = ["//harness"],
)
