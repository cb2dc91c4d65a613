workspace(name = "etconform")

# Bazel's built-in C++ toolchain loads from rules_cc, which it would otherwise download.
# buildifier: disable=native-local-repository
local_repository(
    name = "rules_cc",
    path = "tools/starlark/stand_ins/rules_cc",
)

load("//tools/starlark:repositories.bzl", "etconform_repositories")

etconform_repositories()

load("@etconform_backends//:backends.bzl", "etconform_overlays")

etconform_overlays()
