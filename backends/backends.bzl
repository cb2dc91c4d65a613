"""The backends that Bazel makes targets for. Each is a folder here, with a flows.bzl."""

BACKENDS = [
    "coreml",
    "arm",
    "portable",
    "vulkan",
    "xnnpack",
]
