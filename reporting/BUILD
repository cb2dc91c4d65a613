load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(
    name = "reporting",
)

py_module(
    name = "report",
    deps = ["//harness:result"],
)
