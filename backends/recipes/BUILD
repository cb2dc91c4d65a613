load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "recipes",
    deps = [
        "//backends/coreml",
        "//backends/qualcomm",
        "//backends/xnnpack",
        "//harness",
    ],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":recipes",
        "//harness",
        "//suites/recipes",
    ],
)
