load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "backends")

py_module(
    name = "lavapipe",
    deps = ["//harness"],
)

py_module(
    name = "second_faults",
    deps = ["//harness"],
)

py_unit_test(
    name = "folders_test",
    data = [
        ":source_files",
        "//:CODEOWNERS",
    ],
    deps = [
        ":backends",
        "//harness",
    ],
)

py_unit_test(
    name = "faults_test",
    size = "large",
    data = [
        "//tools/example_runner",
        "//tools/example_runner:build_inputs",
    ],
    sample = "share_a_name or says_how_wrong or addmm or (reproducer and softmax_wrong_axis)",
    deps = [
        ":second_faults",
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//suites:init",
        "//tools/driver",
        "@etconform_arm64//:overlay",
    ],
)

py_unit_test(
    name = "vendor_faults_test",
    size = "enormous",
    file = "faults_test.py",
    only = "coreml_ or openvino_ or qnn_",
    sample = "coreml_unbatched",
    deps = [
        ":backends",
        "//backends/portable",
        "//harness",
        "//suites:init",
        "//tools/driver",
        "@etconform_overlay_openvino//:overlay",
        "@etconform_overlay_qualcomm//:overlay",
    ],
)

# Arm's packages bring their own numpy, which the other vendors' flows are not run with.
py_unit_test(
    name = "arm_faults_test",
    size = "large",
    file = "faults_test.py",
    # With no bracket, this target's own name would match every test.
    only = "[arm_ or [cortex_m_",
    tags = ["manual"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":backends",
        ":second_faults",
        "//backends/portable",
        "//harness",
        "//suites:init",
        "//tools/driver",
        "@etconform_overlay_arm//:overlay",
    ],
)
