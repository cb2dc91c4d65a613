"""C++ rules that call this machine's `c++`, as far as the runner and a delegate need them.

Every object of a library is linked, as with `alwayslink`.
"""

_LibraryInfo = provider(
    doc = "How to use a library and all below it. Each field is a depset.",
    fields = ["copts", "files", "linkopts", "objects"],
)

def _include_flags(ctx):
    folder = "/".join([part for part in (ctx.label.workspace_root, ctx.label.package) if part]) or "."
    return ["-isystem%s/%s" % (folder, path) for path in ctx.attr.includes]

def _compiled(ctx, hdrs = []):
    def with_deps(field, own):
        return depset(own, transitive = [getattr(dep[_LibraryInfo], field) for dep in ctx.attr.deps], order = "topological")

    sources = [file for file in ctx.files.srcs if file.extension in ("cc", "cpp", "cxx")]
    headers = [file for file in ctx.files.srcs if file not in sources]
    files = with_deps("files", hdrs + headers + ctx.files.additional_linker_inputs)
    copts = with_deps("copts", ["-D" + name for name in ctx.attr.defines] + _include_flags(ctx))
    objects = []
    for source in sources:
        objects.append(ctx.actions.declare_file("_objects/%s/%d_%s.o" % (ctx.label.name, len(objects), source.basename)))
        words = ["-fPIC", "-iquote."] + copts.to_list() + ctx.attr.copts + ["-c", source.path]
        _compiler(ctx, depset([source], transitive = [files]), objects[-1], words)

    # As a tuple, a library's flags keep their order and their repeats.
    linkopts = tuple([word for flag in ctx.attr.linkopts for word in ctx.tokenize(flag)])
    return _LibraryInfo(copts = copts, files = files, linkopts = with_deps("linkopts", [linkopts]), objects = with_deps("objects", objects))

def _library_impl(ctx):
    library = _compiled(ctx, ctx.files.hdrs)
    return [DefaultInfo(files = library.objects), library]

def _binary_impl(ctx):
    own, output = _compiled(ctx), ctx.actions.declare_file(ctx.label.name)
    words = ["-shared"] * int(ctx.attr.linkshared) + [file.path for file in own.objects.to_list()]
    words += [word for flags in own.linkopts.to_list() for word in flags]
    _compiler(ctx, depset(transitive = [own.objects, own.files]), output, words)
    return [DefaultInfo(executable = output)]

def _compiler(ctx, inputs, output, words):
    ctx.actions.run(
        executable = "c++",
        arguments = words + ["-o", output.path],
        inputs = inputs,
        outputs = [output],
        use_default_shell_env = True,
        mnemonic = "Cxx",
    )

_COMMON = {name: attr.string_list() for name in ("copts", "defines", "includes", "linkopts")} | {
    "additional_linker_inputs": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
    "srcs": attr.label_list(allow_files = [".cc", ".cpp", ".cxx", ".h", ".hpp", ".inc"]),
}

cc_library = rule(
    implementation = _library_impl,
    attrs = _COMMON | {"alwayslink": attr.bool(), "hdrs": attr.label_list(allow_files = True)},
)

cc_binary = rule(implementation = _binary_impl, executable = True, attrs = _COMMON | {"linkshared": attr.bool()})
