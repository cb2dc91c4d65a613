"""Says where the library rules come from. It is generated, since neither Bazel can load the other's text."""

# buildifier: disable=canonical-repository
IS_A_MODULE = str(Label(":rule_source.bzl")).startswith("@@")

# rules_cc and rules_python use or accept these on Bazel 7, and a WORKSPACE need not have either.
_NATIVE = """\
PythonInfo = PyInfo
cc_binary = native.cc_binary
cc_library = native.cc_library
py_library = native.py_library
py_runtime = native.py_runtime
"""

# The real ones, or in our own repository their stand-ins.
_OF_MODULES = """\
load("@rules_cc//cc:defs.bzl", _cc_binary = "cc_binary", _cc_library = "cc_library")
load("@rules_python//python:defs.bzl", "PyInfo", _py_library = "py_library", _py_runtime = "py_runtime")

PythonInfo = PyInfo
cc_binary = _cc_binary
cc_library = _cc_library
py_library = _py_library
py_runtime = _py_runtime
"""

def _rule_source_impl(ctx):
    ctx.file("BUILD")
    ctx.file("rules.bzl", _OF_MODULES if IS_A_MODULE else _NATIVE)

rule_source = repository_rule(implementation = _rule_source_impl)
