load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "xnnpack",
    deps = ["//harness"],
)

py_unit_test(
    name = "low_bit_test",
    sample = "not runs_a_decoder",
    deps = [
        ":xnnpack",
        "//harness",
    ],
)

py_unit_test(
    name = "shortcuts_test",
    deps = [":xnnpack"],
)

py_unit_test(
    name = "variants_test",
    sample = "wrong_use",
    deps = [
        ":xnnpack",
        "//harness",
    ],
)
