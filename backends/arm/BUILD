load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "arm",
    deps = [
        "//backends:lavapipe",
        "//harness",
    ],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":arm",
        "//backends:lavapipe",
        "//harness",
        "@etconform_overlay_arm//:overlay",
    ],
)
