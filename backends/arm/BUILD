load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "arm",
    deps = ["//harness"],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":arm",
        "//harness",
        "@etconform_overlay_arm//:overlay",
    ],
)
