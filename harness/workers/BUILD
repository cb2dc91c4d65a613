load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "workers")

py_module(
    name = "isolation",
    deps = ["//harness:settings"],
)

py_module(
    name = "crash_report",
    deps = [
        ":isolation",
        "//harness:result",
        "//harness:signature",
    ],
)

py_module(name = "memory")
