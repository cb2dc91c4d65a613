load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "coreml",
    deps = ["//harness"],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":coreml",
        "//harness",
    ],
)

py_unit_test(
    name = "mil_function_test",
    deps = [
        ":coreml",
        "//harness",
    ],
)

py_unit_test(
    name = "shortcuts_test",
    deps = [":coreml"],
)
