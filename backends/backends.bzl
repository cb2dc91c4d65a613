"""The backends that Bazel makes targets for. Each is a folder here, with a flows.bzl."""

BACKENDS = [
    "arm",
    "coreml",
    "openvino",
    "portable",
    "qualcomm",
    "recipes",
    "vulkan",
    "xnnpack",
]
