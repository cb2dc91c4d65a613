load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "profiling")

py_module(
    name = "recording",
    deps = [
        "//devtools_compare:events",
        "//harness",
    ],
)

py_module(
    name = "job",
    deps = [
        ":of_program",
        ":times",
        ":unjudged",
        "//harness",
    ],
)

py_module(
    name = "of_model",
    deps = [
        ":of_program",
        ":recording",
        ":times",
        "//harness",
    ],
)

py_module(
    name = "of_program",
    deps = ["//harness"],
)

py_module(
    name = "times",
    deps = [
        ":recording",
        "//devtools_compare:xnnpack",
        "//harness",
    ],
)

py_module(
    name = "unjudged",
    deps = [
        ":recording",
        ":times",
        "//harness",
    ],
)
