load("//tools/starlark:defs.bzl", "backend_package")

backend_package(
    name = "portable",
    deps = ["//harness"],
)
