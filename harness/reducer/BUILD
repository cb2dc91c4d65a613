load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "reducer")

py_module(
    name = "case_source",
    deps = [
        ":literals",
        ":sketch",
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
        "//harness:host",
        "//harness:isolation",
        "//harness:result",
        "//harness:settings",
    ],
)

py_module(name = "literals")

py_module(
    name = "script",
    deps = [
        ":case_source",
        ":copier",
        ":sketch",
        "//harness:executor",
        "//harness:flow",
        "//harness:machine",
        "//harness:result",
    ],
)

py_module(
    name = "search",
    deps = [
        ":case_source",
        ":shrinks",
        ":sketch",
        "//harness:case",
        "//harness:case_file",
        "//harness:flow",
        "//harness:host",
        "//harness:pipeline",
        "//harness:result",
        "//harness:settings",
        "//harness/stages:build",
    ],
)

py_module(
    name = "shrinks",
    deps = [
        ":literals",
        ":sketch",
    ],
)

py_module(
    name = "sketch",
    deps = ["//harness/stages:build"],
)

py_module(name = "copier")

py_unit_test(
    name = "sketch_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)
