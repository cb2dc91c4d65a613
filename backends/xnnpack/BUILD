load("//tools/starlark:defs.bzl", "backend_package")

backend_package(
    name = "xnnpack",
    deps = ["//harness"],
)

exports_files(["README.md"])
