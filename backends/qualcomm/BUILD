load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "qualcomm",
    deps = ["//harness"],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":qualcomm",
        "//harness",
        "@etconform_overlay_qualcomm//:overlay",
    ],
)

py_unit_test(
    name = "sdk_test",
    deps = [
        ":qualcomm",
        "@etconform_overlay_qualcomm//:overlay",
    ],
)
