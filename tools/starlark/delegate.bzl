"""Builds a delegate that the runtime loads, in any workspace."""

load(":rules.bzl", "cc_binary")

def delegate_library(name, srcs = [], deps = [], copts = [], **kwargs):
    """A shared library that is linked to the ExecuTorch under test.

    Args:
      name: the file's name, such as "libacme.so".
      srcs: its sources and headers.
      deps: C++ libraries to link in. One that registers the backend needs `alwayslink`.
      copts: further flags for the compiler. They may name a later standard than C++17.
      **kwargs: passed to `cc_binary`, such as `defines`, `linkopts` or `visibility`.
    """
    cc_binary(
        name = name,
        srcs = srcs,
        copts = ["-std=c++17"] + copts,
        linkshared = True,
        deps = deps + [Label("@etconform_runtime//:runtime")],
        **kwargs
    )
