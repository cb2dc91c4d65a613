"""Builds a delegate that the runtime loads, in any workspace."""

load(":rules.bzl", "cc_binary")

def delegate_library(name, srcs, **kwargs):
    """A shared library that is linked to the ExecuTorch under test.

    Args:
      name: the file's name, such as "libacme.so".
      srcs: its sources and headers.
      **kwargs: such as `visibility`.
    """
    cc_binary(
        name = name,
        srcs = srcs,
        copts = ["-std=c++17"],
        linkshared = True,
        deps = [Label("@etconform_runtime//:runtime")],
        **kwargs
    )
