"""Bazel's own test tools are single scripts."""

def sh_binary(name, srcs, **_kwargs):
    native.filegroup(name = name, srcs = srcs)
