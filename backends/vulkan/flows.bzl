"""Vulkan's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "vulkan",
    flows = {
        "vulkan": ["operators"],
        "vulkan_static_int8_per_channel": ["operators"],
    },
    only_lowers = ["vulkan", "vulkan_static_int8_per_channel"],
)
