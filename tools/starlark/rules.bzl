"""Every rule that is not ours. Leaving Bazel 7's native rules is an edit of this file."""

# Looked up at each call: `native` has other members in WORKSPACE than in a BUILD file.
def _native(kind, **fixed):
    return lambda **kwargs: getattr(native, kind)(**(fixed | kwargs))

# Empty __init__.py files would hide the `etconform` package behind a workspace of that name.
py_binary = _native("py_binary", legacy_create_init = False)
py_test = _native("py_test", legacy_create_init = False)

cc_binary = _native("cc_binary")
cc_library = _native("cc_library")
config_setting = _native("config_setting")
filegroup = _native("filegroup")
local_repository = _native("local_repository")
py_library = _native("py_library")
py_runtime = _native("py_runtime")
test_suite = _native("test_suite")
toolchain = _native("toolchain")

PYTHON_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/python:toolchain_type")

def _python_toolchain_impl(ctx):
    runtime = ctx.attr.runtime[PyRuntimeInfo]  # buildifier: disable=native-py
    return [platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = runtime)]

python_toolchain = rule(
    doc = "Offers a `py_runtime` to the Python rules.",
    implementation = _python_toolchain_impl,
    attrs = {"runtime": attr.label(mandatory = True)},
)
