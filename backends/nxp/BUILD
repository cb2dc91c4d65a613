load("//tools/starlark:defs.bzl", "backend_package")

backend_package(
    name = "nxp",
    deps = [
        "//backends/recipes",
        "//harness",
    ],
)
