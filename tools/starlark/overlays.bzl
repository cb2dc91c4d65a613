"""The backends' overlays, for MODULE.bazel. They come from a repository that another extension makes."""

load("@etconform_backends//:backends.bzl", "etconform_overlays")

overlays = module_extension(implementation = lambda _ctx: etconform_overlays())
