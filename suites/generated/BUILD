load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "generated",
    deps = ["//harness"],
)

py_unit_test(
    name = "generated_test",
    deps = [
        ":generated",
        "//harness",
    ],
)

py_unit_test(
    name = "mutations_test",
    deps = [
        ":generated",
        "//harness",
    ],
)
