"""What a WORKSPACE calls, ours or one that uses ours, and the same for MODULE.bazel."""

load("//backends:backends.bzl", "BACKENDS")
load(":environment.bzl", "arm_tools", "locked_environment", "python_overlay", "python_runtime", "support_packages")
load(":host.bzl", "host")
load(":python_toolchain.bzl", "python_toolchain_repository")
load(":rule_source.bzl", "rule_source")
load(":runtime.bzl", "executorch_runtime")

_BACKENDS_BZL = '''\
"""Generated from the list in etconform's backends/backends.bzl."""

load("{environment}", "python_overlay")
{loads}

BACKENDS = [{names}]

def etconform_overlays():
    for backend in BACKENDS:
        if backend.overlay:
            python_overlay(name = backend.overlay_repository, **backend.overlay)
'''

def _backend_index_impl(ctx):
    loads = ['load("%s", %s = "BACKEND")' % (file, name) for name, file in ctx.attr.files.items()]
    ctx.file("BUILD")
    ctx.file("backends.bzl", _BACKENDS_BZL.format(
        environment = Label(":environment.bzl"),
        loads = "\n".join(loads),
        names = ", ".join(ctx.attr.files.keys()),
    ))

_backend_index = repository_rule(
    doc = "Loads each listed backend's flows.bzl, which Starlark cannot do in a loop.",
    implementation = _backend_index_impl,
    attrs = {"files": attr.string_dict()},
)

# buildifier: disable=unnamed-macro
def etconform_repositories():
    """Declares the Python environment and registers it as the Python toolchain.

    Nothing is installed until a target needs it.
    """
    _declare()
    native.register_toolchains("@etconform_toolchain//:python")

def _declare(_ctx = None):
    rule_source(name = "etconform_rules")
    host(name = "etconform_host")
    locked_environment(name = "etconform_locked")
    support_packages(name = "etconform_support")
    python_runtime(name = "etconform_python")
    python_toolchain_repository(name = "etconform_toolchain")
    executorch_runtime(name = "etconform_runtime")
    arm_tools(name = "etconform_arm64")
    python_overlay(
        name = "etconform_models",
        requirements = Label("//suites/models:requirements.txt"),
    )
    python_overlay(
        name = "etconform_browser",
        requirements = Label("//reporting/formats:page/requirements.txt"),
        conda = ["alsa-lib==1.2.16.1", "firefox==157.0", "geckodriver==0.37.1", "gtk3==3.24.52"],
        env = {"ETCONFORM_BROWSER": "{conda}"},
    )
    python_overlay(
        name = "etconform_build_tools",
        requirements = Label("//tools/example_runner:requirements.txt"),
    )
    _backend_index(
        name = "etconform_backends",
        files = {name: str(Label("//backends/%s:flows.bzl" % name)) for name in BACKENDS},
    )

environment = module_extension(implementation = _declare)
