load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "operators",
    arm_in_ci = ["xnnpack"],
    nightly = [
        "arm_ethos_u85",
        "coreml_fp32",
        "coreml_ios15",
        "qnn_16a16w",
        "qnn_16a4w",
        "qnn_16a8w",
        "xnnpack_static_int8_per_tensor",
    ],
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
