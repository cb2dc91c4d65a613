"""The portable kernels' flow, and the suites that it has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "portable",
    flows = {"portable": ["generated", "operators", "patterns", "transformers"]},
    runs_on_arm = True,
)
