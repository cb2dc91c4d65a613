load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "patterns",
    deps = ["//harness"],
)

py_unit_test(
    name = "patterns_test",
    deps = [
        ":patterns",
        "//harness",
    ],
)
