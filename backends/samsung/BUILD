load("//tools/starlark:defs.bzl", "backend_package")

backend_package(
    name = "samsung",
    deps = ["//harness"],
)
