"""XNNPACK's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "xnnpack",
    flows = {
        "xnnpack": ["generated", "models", "operators", "opinfo", "patterns", "pretrained", "threads", "transformers"],
        "xnnpack_8da4w": ["operators", "patterns", "threads", "transformers"],
        "xnnpack_dynamic_int8_per_channel": ["operators", "patterns", "pretrained", "threads", "transformers"],
        "xnnpack_static_int8_per_channel": ["models", "operators", "patterns", "pretrained", "threads", "transformers"],
        "xnnpack_static_int8_per_tensor": ["operators", "patterns", "transformers"],
    },
    runs_on_arm = True,
)
