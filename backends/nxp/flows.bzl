"""Its flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "nxp",
    flows = {"nxp": []},
    only_lowers = ["nxp"],
)
