"""Bazel 7's native C++ rules under WORKSPACE, and small ones in a module, by rules_cc's names."""

load(":module_rules.bzl", _cc_binary = "cc_binary", _cc_library = "cc_library")

# buildifier: disable=canonical-repository
_IS_A_MODULE = str(Label(":defs.bzl")).startswith("@@")

def _rule(kind, in_a_module = None):
    return in_a_module if _IS_A_MODULE else getattr(native, kind)

cc_binary = _rule("cc_binary", _cc_binary)
cc_library = _rule("cc_library", _cc_library)
cc_toolchain = _rule("cc_toolchain")
cc_toolchain_suite = _rule("cc_toolchain_suite")
