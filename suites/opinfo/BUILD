load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "opinfo",
    deps = ["//harness"],
)

py_unit_test(
    name = "opinfo_test",
    deps = [
        ":opinfo",
        "//harness",
    ],
)
