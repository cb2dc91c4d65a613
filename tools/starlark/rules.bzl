"""Every rule that we build with. Libraries are of the same kind as those of the workspace that uses ours."""

load(
    "@etconform_rules//:rules.bzl",
    _cc_binary = "cc_binary",
    _cc_library = "cc_library",
    _py_library = "py_library",
    _py_runtime = "py_runtime",
)
load(":launcher.bzl", _py_binary = "py_binary", _py_test = "py_test")
load(":rule_source.bzl", "IS_A_MODULE")

# Only our own WORKSPACE is sure to choose our interpreter as its Python toolchain.
_HAS_OUR_TOOLCHAIN = not IS_A_MODULE and not Label(":rules.bzl").repo_name

def _native(kind, **fixed):
    return lambda **kwargs: getattr(native, kind)(**(fixed | kwargs))

# Empty __init__.py files would hide the `etconform` package behind a workspace of that name.
py_binary = _native("py_binary", legacy_create_init = False) if _HAS_OUR_TOOLCHAIN else _py_binary
py_test = _native("py_test", legacy_create_init = False) if _HAS_OUR_TOOLCHAIN else _py_test
py_library = _py_library
py_runtime = _py_runtime
cc_binary = _cc_binary
cc_library = _cc_library

alias = _native("alias")
config_setting = _native("config_setting")
filegroup = _native("filegroup")
test_suite = _native("test_suite")
