"""Its flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "cortex_m",
    slow = True,
    borrows = ["arm"],
    flows = {"cortex_m": ["operators", "patterns"]},
)
