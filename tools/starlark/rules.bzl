"""Every rule that we build with: Bazel 7's native ones under WORKSPACE, and ours in a module.

Bazel 9 has no native Python or C++ rules, and theirs would need a registry.
"""

load(":module_cc.bzl", "module_cc")
load(":module_python.bzl", "module_python")

# buildifier: disable=canonical-repository
_IS_A_MODULE = str(Label(":rules.bzl")).startswith("@@")

# Looked up at each call: `native` has other members in WORKSPACE than in a BUILD file.
def _native(kind, **fixed):
    return lambda **kwargs: getattr(native, kind)(**(fixed | kwargs))

def _rule(own, kind, **fixed):
    return getattr(own, kind) if _IS_A_MODULE else _native(kind, **fixed)

# Empty __init__.py files would hide the `etconform` package behind a workspace of that name.
py_binary = _rule(module_python, "py_binary", legacy_create_init = False)
py_test = _rule(module_python, "py_test", legacy_create_init = False)
py_library = _rule(module_python, "py_library")
py_runtime = _rule(module_python, "py_runtime")
cc_binary = _rule(module_cc, "cc_binary")
cc_library = _rule(module_cc, "cc_library")

config_setting = _native("config_setting")
filegroup = _native("filegroup")
local_repository = _native("local_repository")
test_suite = _native("test_suite")
