"""Python rules that only gather runfiles, and start our interpreter on them."""

_LAUNCHER = """\
#!/bin/sh
if [ -d "$0.runfiles" ]; then runfiles=$0.runfiles; else runfiles=${{RUNFILES_DIR:-$TEST_SRCDIR}}; fi
root=$(cd "$runfiles/{workspace}" && pwd)
export PYTHONPATH="$root/{ours}:$root"
exec "${{root%/*}}/{python}" "$root/{main}" "$@"
"""

_FILES = {name: attr.label_list(allow_files = True) for name in ("data", "deps", "srcs")}

def _runfiles(ctx, more = []):
    targets = ctx.attr.srcs + ctx.attr.data + ctx.attr.deps + more
    own = ctx.runfiles(transitive_files = depset(transitive = [target.files for target in targets]))
    return own.merge_all([target.default_runfiles for target in targets])

def _library_impl(ctx):
    return [DefaultInfo(files = depset(ctx.files.srcs), runfiles = _runfiles(ctx))]

def _program_impl(ctx):
    launcher, repository = ctx.actions.declare_file(ctx.label.name), Label(":rules.bzl").repo_name
    [python] = [file for file in ctx.files._runtime if file.basename == "python"]
    ctx.actions.write(launcher, is_executable = True, content = _LAUNCHER.format(
        workspace = ctx.workspace_name,
        ours = "../" + repository if repository else ".",
        python = python.short_path.removeprefix("../"),
        main = ctx.file.main.short_path,
    ))
    runfiles = _runfiles(ctx, [ctx.attr._runtime])
    return [DefaultInfo(executable = launcher, runfiles = runfiles), RunEnvironmentInfo(ctx.attr.env)]

_PROGRAM = _FILES | {
    "env": attr.string_dict(),
    "main": attr.label(allow_single_file = True, mandatory = True),
    "_runtime": attr.label(default = Label("@etconform_python//:runtime")),
}

_py_library = rule(implementation = _library_impl, attrs = _FILES | {"imports": attr.string_list()})
_py_binary = rule(implementation = _program_impl, attrs = _PROGRAM, executable = True)
_py_test = rule(implementation = _program_impl, attrs = _PROGRAM, test = True)

def _py_runtime(name, files, interpreter, visibility, **_kwargs):
    native.filegroup(name = name, srcs = [interpreter] + files, visibility = visibility)

module_python = struct(
    py_binary = _py_binary,
    py_library = _py_library,
    py_runtime = _py_runtime,
    py_test = _py_test,
)
