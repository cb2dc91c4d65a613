load("//tools/starlark:defs.bzl", "suite_package")

suite_package(
    name = "recipes",
    in_ci = [
        "android-arm64-snapdragon-fp16",
        "ios-arm64-coreml-fp32",
        "ios-arm64-coreml-int8",
        "xnnpack_pt2e_int8_static_per_channel",
        "xnnpack_torchao_int8da_int4w_per_tensor",
    ],
    deps = [
        "//harness",
        "//suites/models",
    ],
)
