load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "bundle")

py_module(
    name = "index",
    deps = [
        ":artifact",
        "//harness:errors",
        "//harness:limits",
        "//harness:result",
    ],
)

py_module(
    name = "artifact",
    deps = [
        "//harness:data_files",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "stored_case",
    deps = [
        ":artifact",
        "//harness:case",
        "//harness:executor",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness/executors:numpy_runtime",
    ],
)
