load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "bundle")

py_module(
    name = "index",
    deps = [
        ":artifact",
        "//harness:errors",
        "//harness:result",
        "//harness/authoring:limits",
    ],
)

py_module(
    name = "artifact",
    deps = [
        "//harness:executor",
        "//harness:result",
        "//harness/pipeline:requirements",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "replay",
    deps = [
        ":artifact",
        "//harness:case",
        "//harness:executor",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/executors:command",
        "//harness/executors:numpy_runtime",
        "//harness/pipeline:trial",
        "//harness/verdict:raw",
        "//harness/workers:crash_report",
        "//harness/workers:isolation",
    ],
)
