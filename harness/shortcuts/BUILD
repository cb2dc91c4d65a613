load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "shortcuts")

py_module(
    name = "common",
    deps = ["//harness:shortcut"],
)

py_unit_test(
    name = "common_test",
    deps = ["//harness"],
)
