load("//tools/starlark:rules.bzl", "filegroup")

exports_files([
    ".bazelversion",
    "CODEOWNERS",
    "pyproject.toml",
])

filegroup(
    name = "sources",
    srcs = [
        "//backends:sources",
        "//devtools_compare:sources",
        "//harness:sources",
        "//language_models:sources",
        "//reporting:sources",
        "//suites:sources",
        "//tools:sources",
    ],
    visibility = ["//tools:__pkg__"],
)
