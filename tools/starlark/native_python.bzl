"""Offers our interpreter to Bazel 7's own Python rules. It is generated, since Bazel 9 cannot parse it."""

_RULE = """\
def _impl(ctx):
    return [platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = ctx.attr.runtime[PyRuntimeInfo])]

offer = rule(implementation = _impl, attrs = {"runtime": attr.label()})
"""

_BUILD = """\
load(":offer.bzl", "offer")

offer(name = "offer", runtime = "@etconform_python//:runtime")

toolchain(name = "python", toolchain = ":offer", toolchain_type = "@bazel_tools//tools/python:toolchain_type")
"""

def _python_toolchain_repository_impl(ctx):
    ctx.file("offer.bzl", _RULE)
    ctx.file("BUILD", _BUILD)

python_toolchain_repository = repository_rule(implementation = _python_toolchain_repository_impl)
