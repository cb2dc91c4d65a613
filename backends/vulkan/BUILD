load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "vulkan",
    deps = ["//harness"],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":vulkan",
        "//harness",
    ],
)
