"""Vulkan's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "vulkan",
    flows = {
        "vulkan": [],
        "vulkan_static_int8_per_channel": [],
    },
)
