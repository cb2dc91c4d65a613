"""Bazel 7's native `py_library` under WORKSPACE, and a small one in a module, by rules_python's names."""

# buildifier: disable=canonical-repository
_IS_A_MODULE = str(Label(":defs.bzl")).startswith("@@")

PyInfo = provider(doc = "A library and all below it.", fields = ["imports", "transitive_sources"])

def _library_impl(ctx):
    targets = ctx.attr.srcs + ctx.attr.data + ctx.attr.deps
    runfiles = ctx.runfiles(transitive_files = depset(transitive = [target.files for target in targets]))
    folder = "%s/%s/" % (ctx.label.repo_name or ctx.workspace_name, ctx.label.package)
    below = [dep[PyInfo] for dep in ctx.attr.deps]
    return [
        DefaultInfo(files = depset(ctx.files.srcs), runfiles = runfiles.merge_all([target.default_runfiles for target in targets])),
        PyInfo(
            imports = depset([folder + path for path in ctx.attr.imports], transitive = [info.imports for info in below]),
            transitive_sources = depset(ctx.files.srcs, transitive = [info.transitive_sources for info in below]),
        ),
    ]

# It refuses what the real one does, so that our targets stay fit for that.
_py_library = rule(implementation = _library_impl, attrs = {
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(providers = [PyInfo]),
    "imports": attr.string_list(),
    "srcs": attr.label_list(allow_files = [".py"]),
})

# buildifier: disable=native-py
py_library = _py_library if _IS_A_MODULE else native.py_library

def py_runtime(**_kwargs):
    """Only the real `py_binary` and `py_test` would use it."""
    pass
