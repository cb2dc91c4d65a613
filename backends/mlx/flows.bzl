"""Its flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "mlx",
    flows = {"mlx": []},
    only_lowers = ["mlx"],
)
