load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "transformers",
    in_ci = [
        "xnnpack",
        "xnnpack_8da4w",
    ],
    deps = [
        "//harness",
        "//suites/patterns",
    ],
)

py_unit_test(
    name = "transformers_test",
    deps = [
        ":transformers",
        "//harness",
    ],
)
