load("//tools/starlark:defs.bzl", "backend_package")

backend_package(
    name = "cortex_m",
    deps = ["//harness"],
)
