"""The backends that Bazel makes targets for. Each is a folder here, with a flows.bzl."""

BACKENDS = [
    "arm",
    "coreml",
    "cortex_m",
    "mlx",
    "nxp",
    "openvino",
    "portable",
    "qualcomm",
    "recipes",
    "samsung",
    "vulkan",
    "webgpu",
    "xnnpack",
]
