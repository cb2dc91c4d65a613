load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "reducer")

py_module(
    name = "case_source",
    deps = [
        ":editable_graph",
        ":literals",
        "//harness:files",
        "//harness/patches:private",
    ],
)

py_module(
    name = "job",
    deps = [
        ":case_source",
        ":script",
        ":search",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/diagnose:driver",
        "//harness/diagnose:failures",
        "//harness/scheduling:host",
        "//harness/workers:isolation",
    ],
)

py_module(name = "literals")

py_module(
    name = "script",
    deps = [
        ":case_source",
        ":copier",
        ":editable_graph",
        "//harness:executor",
        "//harness:flow",
        "//harness:machine",
        "//harness:result",
        "//harness:runtime_options",
    ],
)

py_module(
    name = "search",
    deps = [
        ":case_source",
        ":editable_graph",
        ":shrinks",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/authoring:case_file",
        "//harness/diagnose:culprits",
        "//harness/diagnose:driver",
        "//harness/diagnose:search",
        "//harness/graph:names",
        "//harness/sources:building",
        "//harness/sources:exploring",
        "//harness/sources:prepare",
        "//harness/stages:export",
    ],
)

py_module(
    name = "shrinks",
    deps = [
        ":editable_graph",
        ":literals",
    ],
)

py_module(name = "copier")

py_module(
    name = "editable_graph",
    deps = [
        "//harness/patches:private",
        "//harness/stages:build",
    ],
)

py_unit_test(
    name = "editable_graph_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_unit_test(
    name = "case_source_test",
    deps = ["//harness"],
)
