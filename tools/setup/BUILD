load("//tools/starlark:python.bzl", "sources")

exports_files([
    "conda_install",
    "uv",
])

sources()
