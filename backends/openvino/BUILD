load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "openvino",
    deps = ["//harness"],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":openvino",
        "//harness",
        "@etconform_overlay_openvino//:overlay",
    ],
)
