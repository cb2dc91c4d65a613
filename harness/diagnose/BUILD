load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "diagnose")

py_module(
    name = "blame",
    deps = [
        ":driver",
        ":graphs",
        ":own_faults",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
    ],
)

py_module(
    name = "culprits",
    deps = [
        ":driver",
        ":search",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:choices",
    ],
)

py_module(
    name = "driver",
    deps = [
        "//harness:case",
        "//harness:errors",
        "//harness:evidence",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/checks:verdict",
        "//harness/scheduling:deaths",
        "//harness/scheduling:host",
        "//harness/scheduling:scheduler",
        "//harness/workers:isolation",
        "//harness/workers:pool",
    ],
)

py_module(
    name = "experiments",
    deps = [
        ":driver",
        ":sites",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:fault",
        "//harness/graph:op",
        "//harness/sources:building",
        "//harness/sources:prepare",
        "//harness/sources:tensors",
        "//harness/stages:build",
        "//harness/stages:quantize",
    ],
)

py_module(
    name = "known_faults",
    deps = [
        ":blame",
        ":driver",
        ":experiments",
        ":search",
        ":the_rest",
        ":with_room",
        "//harness:case",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:fault",
        "//harness/graph:delegation",
    ],
)

py_module(
    name = "own_faults",
    deps = [
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/sources:building",
        "//harness/sources:fresh",
        "//harness/sources:prepare",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:own_export",
        "//harness/stages:serialize",
        "//harness/verdict:compare",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "search",
    deps = [":driver"],
)

py_unit_test(
    name = "search_test",
    deps = ["//harness"],
)

py_module(
    name = "failures",
    deps = [
        ":blame",
        ":driver",
        ":known_faults",
        "//harness:case",
        "//harness:errors",
        "//harness:evidence",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/checks:verdict",
    ],
)

py_module(
    name = "graphs",
    deps = [
        ":own_faults",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/sources:building",
        "//harness/sources:fresh",
        "//harness/sources:prepare",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:own_export",
        "//harness/stages:reference",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "nearby",
    deps = [
        ":driver",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:plan",
        "//harness:settings",
        "//harness/authoring:forms",
        "//harness/authoring:variations",
        "//harness/graph:delegation",
        "//harness/scheduling:host",
        "//harness/scheduling:offering",
    ],
)

py_module(
    name = "sites",
    deps = [
        "//harness/faults:choices",
        "//harness/faults:fault",
        "//harness/graph:op",
    ],
)

py_module(
    name = "the_rest",
    deps = [
        ":experiments",
        ":sites",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/faults:catalogue",
        "//harness/graph:names",
        "//harness/graph:op",
        "//harness/sources:by_flow",
        "//harness/sources:prepare",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "with_room",
    deps = [
        ":experiments",
        ":sites",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/faults:catalogue",
        "//harness/faults:fault",
        "//harness/graph:op",
        "//harness/sources:prepare",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:reference",
        "//harness/verdict:precision",
        "//harness/verdict:room",
    ],
)

py_unit_test(
    name = "known_faults_test",
    sample = "int8 or there",
    deps = [
        "//backends/xnnpack",
        "//harness:case",
        "//harness:executor",
        "//harness:settings",
        "//harness/running:runner",
    ],
)
