"""ExecuTorch's C++ runtime, from the wheel or from a build of the user's, and flatbuffers."""

load(":environment.bzl", "python_of", "run_step")

_FLATBUFFERS = "flatbuffers==25.2.10"
_CORE = ["executorch", "executorch_threadpool", "executorch_etdump", "executorch_kernels_optimized", "executorch_kernels_quantized"]

# The names that each delegate's library may have.
_DELEGATES = {
    "coreml": ["executorch_backend_coreml", "coremldelegate"],
    "openvino": ["executorch_backend_openvino"],
    "qnn": ["executorch_backend_qnn"],
    "xnnpack": ["executorch_backend_xnnpack"],
}
_COREML_NEEDS = ["-lsqlite3"] + ["-Wl,-framework," + name for name in ("Accelerate", "CoreML", "Foundation")]

_BUILD = """\
load("{rules}", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "runtime",
    hdrs = glob(["include/**", "generated/*.h", "conda/include/flatbuffers/**"]),
    defines = ["C10_USING_CUSTOM_GENERATED_MACROS", "ET_EVENT_TRACER_ENABLED", "ET_USE_THREADPOOL"],
    includes = ["include", "include/executorch/runtime/core/portable_type/c10", "generated", "conda/include"],
    # Without it, rules_cc on Bazel 9 prints the warnings of these headers.
    features = ["system_include_paths"],
    additional_linker_inputs = glob(["lib/lib*"]),
    linkopts = {linkopts},
)
"""

def _candidates(root, names):
    return [root.get_child("lib/lib%s.%s" % (name, kind)) for name in names for kind in ("so", "dylib", "a")]

def _library(root, names):
    return ([file for file in _candidates(root, names) if file.exists] + [None])[0]

def _linked(ctx, library):
    """Flags that keep a library although nothing calls it: it registers itself when loaded."""
    if ctx.os.name.startswith("mac"):
        return ["'-Wl,-%s,%s'" % ("force_load" if library.basename.endswith(".a") else "needed_library", library)]
    return ["'-Wl,--push-state,--no-as-needed,--whole-archive,%s,--pop-state'" % library]

def _executorch_runtime_impl(ctx):
    finder = Label(":find_runtime.py")
    ctx.watch(finder)
    paths = json.decode(run_step(ctx, "Finding ExecuTorch", [python_of(ctx), "-B", "-E", "-P", finder]).splitlines()[-1])
    named = ctx.getenv("ETCONFORM_EXECUTORCH_BUILD")
    root = ctx.path(named or paths["root"])
    core = [_library(root, [name]) for name in _CORE]
    if None in core:
        lacking = "%s has no lib/lib%s." % (root, _CORE[core.index(None)])
        if named:
            fail("ETCONFORM_EXECUTORCH_BUILD must be laid out as the wheel is, with include/ and lib/. " + lacking)

        # The command is still of use with no runner. A source checkout may be built later.
        for name in _CORE:
            for file in _candidates(root, [name]):
                ctx.watch(file)
        ctx.file("BUILD")
        ctx.file("found.bzl", "DELEGATES = []\nLACKING = %r\n" % lacking)
        return
    ctx.symlink(root.get_child("include"), "include")
    ctx.symlink(root.get_child("lib"), "lib")

    # The wheel has a flatc, but not the headers that its output needs.
    run_step(ctx, "Installing " + _FLATBUFFERS, [Label("//tools/setup:conda_install"), ctx.path("conda"), _FLATBUFFERS])
    for name, file in paths["schemas"].items():
        if not file:
            fail("The package `executorch` of %s has no %s." % (python_of(ctx), name))
    flatc = [ctx.path("conda/bin/flatc"), "--cpp", "--scoped-enums", "-o", "generated"]
    run_step(ctx, "Compiling the schema", flatc + paths["schemas"].values())

    # The runtime exports cpuinfo, and only PyTorch's wheel has its header.
    if paths["cpuinfo"]:
        ctx.symlink(paths["cpuinfo"], "generated/cpuinfo.h")

    linkopts = ["-ldl", "-pthread", "'-Wl,-rpath,%s'" % root.get_child("lib")] + [flag for library in core for flag in _linked(ctx, library)]
    build = [_BUILD.format(rules = Label(":rules.bzl"), linkopts = linkopts)]
    found = {name: _library(root, names) for name, names in _DELEGATES.items() if _library(root, names)}
    for name, library in found.items():
        flags = _linked(ctx, library) + (_COREML_NEEDS if name == "coreml" else [])
        build.append("cc_library(name = %r, linkopts = %r)" % (name, flags))
    ctx.file("BUILD", "\n".join(build) + "\n")
    ctx.file("found.bzl", "DELEGATES = %r\nLACKING = None\n" % found.keys())

executorch_runtime = repository_rule(
    doc = "`:runtime` and a library for each delegate. found.bzl says which there are.",
    implementation = _executorch_runtime_impl,
)
