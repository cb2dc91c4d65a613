"""Python programs that start our interpreter, whichever toolchains the workspace has."""

load("@etconform_rules//:rules.bzl", "PythonInfo")

# The path is as rules_python makes it: the runfiles, each `imports`, then each repository.
_LAUNCHER = """\
#!/bin/sh
if [ -d "$0.runfiles" ]; then runfiles=$0.runfiles; else runfiles=${{RUNFILES_DIR:-$TEST_SRCDIR}}; fi
runfiles=$(cd "$runfiles" && pwd)
path=$runfiles
for folder in {imports} "$runfiles"/*/; do path=$path:${{folder%/}}; done
export RUNFILES_DIR="$runfiles" PYTHONPATH="$path"
exec {python} {main} "$@"
"""

def _in_runfiles(path):
    return "\"$runfiles\"/'%s'" % path.replace("'", "'\\''")

def _runfile(ctx, file):
    path = file.short_path
    return _in_runfiles(path.removeprefix("../") if path.startswith("../") else ctx.workspace_name + "/" + path)

def _python_info(ctx):
    folder = "%s/%s/" % (ctx.label.repo_name or ctx.workspace_name, ctx.label.package)

    # A C++ library may be among them, for its runfiles.
    below = [dep[PythonInfo] for dep in ctx.attr.deps if PythonInfo in dep]
    return PythonInfo(
        imports = depset([folder + path for path in ctx.attr.imports], transitive = [info.imports for info in below]),
        transitive_sources = depset(ctx.files.srcs, transitive = [info.transitive_sources for info in below]),
    )

def _program_impl(ctx):
    launcher, info = ctx.actions.declare_file(ctx.label.name), _python_info(ctx)
    [python] = [file for file in ctx.files._interpreter if file.basename == "python"]
    ctx.actions.write(launcher, is_executable = True, content = _LAUNCHER.format(
        imports = " ".join([_in_runfiles(path) for path in info.imports.to_list()]),
        python = _runfile(ctx, python),
        main = _runfile(ctx, ctx.file.main),
    ))
    targets = ctx.attr.data + ctx.attr.deps + [ctx.attr._interpreter]

    # rules_python may leave a library's sources out of its runfiles.
    files = depset(transitive = [info.transitive_sources] + [target[DefaultInfo].files for target in targets])
    runfiles = ctx.runfiles(transitive_files = files).merge_all([target[DefaultInfo].default_runfiles for target in targets])
    env = {name: ctx.expand_location(value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return [
        DefaultInfo(executable = launcher, runfiles = runfiles),
        RunEnvironmentInfo(env, getattr(ctx.attr, "env_inherit", [])),
        info,
    ]

_PROGRAM = {name: attr.label_list(allow_files = True) for name in ("data", "deps", "srcs")} | {
    "env": attr.string_dict(),
    "imports": attr.string_list(),
    "main": attr.label(allow_single_file = True, mandatory = True),
    "_interpreter": attr.label(default = Label("@etconform_python//:files")),
}

py_binary = rule(implementation = _program_impl, attrs = _PROGRAM, executable = True)
py_test = rule(implementation = _program_impl, attrs = _PROGRAM | {"env_inherit": attr.string_list()}, test = True)
