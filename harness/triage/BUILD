load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "triage")

py_module(
    name = "causes",
    deps = [
        "//harness:result",
        "//harness/graph:names",
    ],
)

py_module(
    name = "drafts",
    deps = [
        ":causes",
        "//harness:machine",
        "//harness:result",
        "//harness/graph:names",
        "//harness/reducer:case_source",
    ],
)

py_module(
    name = "job",
    deps = [
        ":causes",
        ":drafts",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/diagnose:culprits",
        "//harness/diagnose:driver",
        "//harness/reducer:script",
        "//harness/reducer:search",
        "//harness/scheduling:host",
        "//harness/workers:isolation",
    ],
)

py_unit_test(
    name = "causes_test",
    deps = [
        ":causes",
        "//harness:machine",
        "//harness:result",
    ],
)
