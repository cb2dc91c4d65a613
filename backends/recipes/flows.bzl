"""The recipes' flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "recipes",
    slow = True,
    flows = {
        "android-arm64-snapdragon-fp16": ["recipes"],
        "ios-arm64-coreml-fp16": ["recipes"],
        "ios-arm64-coreml-fp32": ["recipes"],
        "ios-arm64-coreml-int8": ["recipes"],
        "xnnpack_fp32": ["recipes"],
        "xnnpack_pt2e_int8_dynamic_per_channel": ["recipes"],
        "xnnpack_pt2e_int8_static_per_channel": ["recipes"],
        "xnnpack_pt2e_int8_static_per_tensor": ["recipes"],
        "xnnpack_torchao_int8da_int4w_per_channel": ["recipes"],
        "xnnpack_torchao_int8da_int4w_per_tensor": ["recipes"],
    },
    only_lowers = ["ios-arm64-coreml-fp16", "ios-arm64-coreml-fp32", "ios-arm64-coreml-int8"],
    runs_in_part = ["android-arm64-snapdragon-fp16"],
    borrows = ["qualcomm"],
)
