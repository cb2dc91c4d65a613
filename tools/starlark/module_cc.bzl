"""C++ rules that call this machine's `c++`, as far as the runner and a delegate need them."""

_LibraryInfo = provider(doc = "How to use a library.", fields = ["copts", "files", "linkopts"])

def _library_impl(ctx):
    includes = ["-isystem%s/%s" % (ctx.label.workspace_root, path) for path in ctx.attr.includes]
    return [_LibraryInfo(
        copts = ["-D" + name for name in ctx.attr.defines] + includes,
        files = ctx.files.hdrs + ctx.files.additional_linker_inputs,
        linkopts = ctx.attr.linkopts,
    )]

def _binary_impl(ctx):
    libraries = [dep[_LibraryInfo] for dep in ctx.attr.deps]
    inputs = depset([file for library in libraries for file in library.files])
    headers = [file for file in ctx.files.srcs if file.extension == "h"]
    copts = ["-fPIC", "-iquote."] + ctx.attr.copts + [flag for own in libraries for flag in own.copts]
    objects = []
    for source in [file for file in ctx.files.srcs if file not in headers]:
        objects.append(ctx.actions.declare_file("_objects/%s/%s.o" % (ctx.label.name, source.basename)))
        _compiler(ctx, depset([source] + headers, transitive = [inputs]), objects[-1], copts + ["-c", source.path])
    output = ctx.actions.declare_file(ctx.label.name)
    linkopts = [flag.strip("'") for library in libraries for flag in library.linkopts]
    words = ["-shared"] * int(ctx.attr.linkshared) + [own.path for own in objects] + linkopts
    _compiler(ctx, depset(objects, transitive = [inputs]), output, words)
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

_cc_library = rule(implementation = _library_impl, attrs = {
    "additional_linker_inputs": attr.label_list(allow_files = True),
    "defines": attr.string_list(),
    "hdrs": attr.label_list(allow_files = True),
    "includes": attr.string_list(),
    "linkopts": attr.string_list(),
})

_cc_binary = rule(implementation = _binary_impl, executable = True, attrs = {
    "copts": attr.string_list(),
    "deps": attr.label_list(),
    "linkshared": attr.bool(),
    "srcs": attr.label_list(allow_files = True),
})

module_cc = struct(cc_binary = _cc_binary, cc_library = _cc_library)
