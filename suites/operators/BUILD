load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "operators",
    arm_in_ci = ["xnnpack"],
    sample = [
        "add",
        "conv2d",
        "linear",
        "relu",
    ],
    deps = [
        "//harness",
        "//suites:axes",
    ],
)

py_unit_test(
    name = "operators_test",
    deps = [
        ":operators",
        "//harness",
    ],
)
