"""Its flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "webgpu",
    slow = True,
    flows = {"webgpu": ["operators"]},
    only_lowers = ["webgpu"],
)
