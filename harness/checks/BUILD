load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "checks")

py_module(
    name = "cut_runs",
    deps = [
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "measuring",
    deps = [
        "//harness:case",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/sources:refusals",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "reruns",
    deps = [
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:signature",
        "//harness:tracker",
        "//harness/processors:placing",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "segments",
    deps = [
        ":cut_runs",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)
