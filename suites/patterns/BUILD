load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "patterns",
    in_ci = [
        "portable",
        "xnnpack",
        "xnnpack_static_int8_per_channel",
    ],
    deps = ["//harness"],
)

py_unit_test(
    name = "patterns_test",
    deps = [
        ":patterns",
        "//harness",
    ],
)
