"""Offers our interpreter as a Python toolchain. It is generated, since Bazel 9 has no native `PyRuntimeInfo`."""

load(":rule_source.bzl", "IS_A_MODULE")

_LOAD = 'load("@rules_python//python:defs.bzl", "PyRuntimeInfo")\n\n'

_RULE = """\
def _impl(ctx):
    return [platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = ctx.attr.runtime[PyRuntimeInfo])]

offer = rule(implementation = _impl, attrs = {"runtime": attr.label()})
"""

_BUILD = """\
load(":offer.bzl", "offer")

offer(name = "offer", runtime = "@etconform_python//:runtime")

toolchain(name = "python", toolchain = ":offer", toolchain_type = "{repository}/python:toolchain_type")
"""

def _python_toolchain_repository_impl(ctx):
    ctx.file("offer.bzl", (_LOAD if IS_A_MODULE else "") + _RULE)
    ctx.file("BUILD", _BUILD.format(repository = "@rules_python/" if IS_A_MODULE else "@bazel_tools//tools"))

python_toolchain_repository = repository_rule(implementation = _python_toolchain_repository_impl)
