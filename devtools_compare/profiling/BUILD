load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "profiling")

py_module(
    name = "recording",
    deps = [
        "//devtools_compare:events",
        "//harness:executor",
    ],
)

py_module(
    name = "job",
    deps = [
        ":of_program",
        ":times",
        ":unjudged",
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:settings",
        "//harness:tracker",
        "//harness/cost:anatomy",
        "//harness/diagnose:driver",
        "//harness/scheduling:host",
        "//harness/stages:program_file",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "of_model",
    deps = [
        ":of_program",
        ":recording",
        ":times",
        "//harness:executor",
        "//harness:failure",
        "//harness/checks:subject",
        "//harness/checks:timing",
        "//harness/cost:anatomy",
    ],
)

py_module(
    name = "of_program",
    deps = [
        "//harness:units",
        "//harness/cost:anatomy",
        "//harness/cost:copies",
        "//harness/cost:operations",
        "//harness/cost:planned_memory",
        "//harness/cost:weights",
        "//harness/stages:program_file",
    ],
)

py_module(
    name = "times",
    deps = [
        ":recording",
        "//devtools_compare:xnnpack",
        "//harness:units",
        "//harness/cost:anatomy",
        "//harness/cost:left_out",
        "//harness/graph:names",
    ],
)

py_module(
    name = "unjudged",
    deps = [
        ":recording",
        ":times",
        "//harness:errors",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness:tracker",
        "//harness/authoring:input_files",
        "//harness/cost:anatomy",
        "//harness/stages:program_file",
    ],
)
