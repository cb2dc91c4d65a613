"""The Python environment: locked or the user's own, and the overlays that others add to it.

The packages stay where they were installed. A test's inputs are a launcher and fingerprints.
"""

_PYTHON_VERSION = "3.11"
_INSTALL_TIMEOUT_SECONDS = 3600

_BASE_LOCK = Label("//requirements:base.txt")
_BUILD_LOCK = Label("//requirements:build.txt")
_SUPPORT_LOCK = Label("//requirements:support.txt")
_RULES = Label(":rules.bzl")

_ARM_BUILD = "ETCONFORM_EXECUTORCH_BUILD_AARCH64"

_INSTALL_ARM_TOOLS = """\
from etconform.harness.processors.toolchain import Toolchain
print(Toolchain("aarch64").install())
"""

_RUNTIME_BUILD = """\
load("{rules}", "py_runtime")

filegroup(
    name = "files",
    srcs = ["python", "fingerprint.txt", "@etconform_host//:processor.txt"],
    visibility = ["//visibility:public"],
)

py_runtime(
    name = "runtime",
    files = [":files"],
    interpreter = "python",
    python_version = "PY3",
    stub_shebang = {shebang},
    visibility = ["//visibility:public"],
)
"""

_OVERLAY_BUILD = """\
load("{rules}", "py_library")

py_library(
    name = "overlay",
    data = ["etconform_overlay.sh", "fingerprint.txt"],
    visibility = ["//visibility:public"],
)
"""

def _quote(text):
    return "'" + str(text).replace("'", "'\\''") + "'"

def _relocatable(ctx, text):
    """Quoted, with the folder of all repositories as the launcher's `$external`."""
    return _quote(text).replace(_quote(ctx.path(".").dirname)[1:-1], "'\"$external\"'")

def run_step(ctx, purpose, command):
    """Runs a command in the user's environment, so proxies, indexes and certificates apply.

    Args:
      ctx: the repository's context.
      purpose: what to call it in progress and error messages.
      command: its words.

    Returns:
      What it printed.
    """
    ctx.report_progress(purpose)
    result = ctx.execute(command, timeout = _INSTALL_TIMEOUT_SECONDS)
    if result.return_code:
        fail("%s failed:\n%s" % (purpose, result.stderr.strip() or result.stdout.strip()))
    return result.stdout.strip()

def _uv(ctx, purpose, *arguments):
    return run_step(ctx, purpose, [Label("//tools/setup:uv")] + list(arguments))

def _install(ctx, python, lock, *flags):
    ctx.watch(lock)
    ctx.watch(_BUILD_LOCK)
    _uv(
        ctx,
        "Installing the packages of %s" % lock,
        "pip",
        "install",
        "--python=%s" % python,
        "--requirements=%s" % ctx.path(lock),
        "--build-constraints=%s" % ctx.path(_BUILD_LOCK),
        "--require-hashes",
        "--no-deps",
        # A sandbox cannot write bytecode, and torch imports three times slower without it.
        "--compile-bytecode",
        *flags
    )

def _own_python(ctx):
    """The interpreter that ETCONFORM_PYTHON names, or None."""
    path = ctx.getenv("ETCONFORM_PYTHON")
    if not path:
        return None
    if not path.startswith("/"):
        fail("ETCONFORM_PYTHON must be an absolute path, not %r." % path)
    python = ctx.path(path)
    if python.is_dir:
        fail("ETCONFORM_PYTHON names the folder %s. Name the interpreter: bin/python." % path)
    if not python.exists:
        fail("ETCONFORM_PYTHON names %s, which does not exist." % path)
    return python

def python_of(ctx):
    """The locked interpreter, or ETCONFORM_PYTHON."""
    python = _own_python(ctx) or _root(ctx, "etconform_locked").get_child("venv/bin/python")

    # What was installed for one interpreter is of no use to its successor.
    ctx.watch(python)
    return python

def _root(ctx, repository):
    """Where a repository is. Asking fetches it, so only what is asked for gets installed."""
    return ctx.path(Label("@%s//:BUILD" % repository)).dirname

def _locked_environment_impl(ctx):
    purpose = "Making a Python %s environment" % _PYTHON_VERSION
    _uv(ctx, purpose, "venv", "--no-project", "--python=" + _PYTHON_VERSION, "venv")
    python = ctx.path("venv/bin/python")
    ctx.watch(python.realpath)
    _install(ctx, python, _BASE_LOCK)
    ctx.file("BUILD")

locked_environment = repository_rule(
    doc = "A virtual environment with the packages of requirements/base.txt.",
    implementation = _locked_environment_impl,
)

def _support_packages_impl(ctx):
    _install(ctx, python_of(ctx), _SUPPORT_LOCK, "--target=site")
    ctx.file("BUILD")

support_packages = repository_rule(
    doc = "The packages of requirements/support.txt, to lend to an ETCONFORM_PYTHON.",
    implementation = _support_packages_impl,
)

def _probe(ctx, python, *flags):
    probe = Label(":probe.py")
    ctx.watch(probe)
    result = ctx.execute([python, "-B", "-E", "-P", probe] + list(flags))
    if result.return_code or not result.stdout.rstrip().endswith("}"):
        fail("Cannot test with %s, which must be Python 3.11 or later and have ExecuTorch:\n%s" % (
            python,
            result.stderr.strip(),
        ))
    return json.decode(result.stdout.splitlines()[-1])

def _refetch_at_next_command(ctx):
    """Changes a file that it watches: Bazel has no other way to ask a question every time."""
    alarm = ctx.path(".").dirname.dirname.get_child("etconform_probed")
    ctx.watch(alarm)
    ctx.execute(["sh", "-c", 'echo $$ >"$0"', alarm])

def _python_runtime_impl(ctx):
    python = python_of(ctx)
    if _own_python(ctx):
        _refetch_at_next_command(ctx)
        found = _probe(ctx, python, "--fingerprint")
        fingerprint = [found["fingerprint"], ctx.read(_SUPPORT_LOCK)]

        # The user's packages come first, so ours only fill the gaps.
        before = ":".join(found["path"])
        after = _root(ctx, "etconform_support").get_child("site")
    else:
        found = _probe(ctx, python)
        fingerprint = [ctx.read(_BASE_LOCK)]
        before, after = "", ""

    ctx.file("fingerprint.txt", "\n".join([found["version"]] + fingerprint), executable = False)
    ctx.template("python", Label(":python.sh.tpl"), {
        "%{after}": _relocatable(ctx, after),
        "%{before}": _quote(before),
        "%{python}": _relocatable(ctx, python),
    })

    # The interpreter of Bazel's own stub. A test's PATH need not have one, but a shebang line
    # can hold no space.
    stub = str(python.realpath)
    shebang = "#!/usr/bin/env python3" if " " in stub else "#!%s -IS" % stub
    ctx.file("BUILD", _RUNTIME_BUILD.format(rules = _RULES, shebang = repr(shebang)))

python_runtime = repository_rule(
    doc = "The interpreter of every target: the locked one, or ETCONFORM_PYTHON.",
    implementation = _python_runtime_impl,
    local = True,
)

def _arm_tools_impl(ctx):
    toolchain = ctx.path(Label("//harness/processors:toolchain.py"))
    root = toolchain.dirname.dirname.dirname
    ctx.watch(toolchain)
    ctx.watch(toolchain.dirname.get_child("packages.py"))
    ctx.watch_tree(root.get_child("tools/example_runner"))
    lent = [_root(ctx, "etconform_support").get_child("site")] if _own_python(ctx) else []
    settings = ["ETCONFORM_TOOLS=%s" % ctx.path("tools"), "PYTHONPATH=%s" % ":".join([str(p) for p in [root] + lent])]
    build = ctx.getenv(_ARM_BUILD)
    if build:
        settings.append("%s=%s" % (_ARM_BUILD, ctx.path(build)))
        for folder in [ctx.path(build).get_child(name) for name in ("lib", "lib64")]:
            if folder.exists:
                ctx.watch_tree(folder)
    runner = run_step(ctx, "Building the runner for Arm", ["env"] + settings + [python_of(ctx), "-B", "-P", "-c", _INSTALL_ARM_TOOLS])
    script = "export ETCONFORM_TOOLS=%s\n" % _relocatable(ctx, ctx.path("tools"))
    if build:
        script += "export %s=%s\n" % (_ARM_BUILD, _relocatable(ctx, ctx.path(build)))
    ctx.file("etconform_overlay.sh", script, executable = False)

    # Its name is a digest of all that it was built from.
    ctx.file("fingerprint.txt", "/".join(runner.split("/")[-2:]), executable = False)
    ctx.file("BUILD", _OVERLAY_BUILD.format(rules = _RULES))

arm_tools = repository_rule(
    doc = "qemu and the runner for aarch64, as `:overlay`. A test has no network to install them.",
    implementation = _arm_tools_impl,
)

def _interpreter_in(ctx, folder):
    """Makes `folder` a virtual environment that sees all of the base one's packages."""
    _uv(ctx, "Making an interpreter", "venv", "--no-project", "--python=%s" % python_of(ctx), folder)
    base = _probe(ctx, python_of(ctx))["path"]
    [library] = folder.get_child("lib").readdir()
    ctx.file(
        library.get_child("site-packages/base.pth"),
        "".join(["import site; site.addsitedir(%s)\n" % json.encode(entry) for entry in base]),
        executable = False,
    )
    return folder.get_child("bin/python")

def _python_overlay_impl(ctx):
    site = ctx.path("site")
    conda = ctx.path("conda")
    script = ["add_overlay %s" % _relocatable(ctx, site)]
    if ctx.attr.interpreter:
        script.append("python=%s" % _relocatable(ctx, _interpreter_in(ctx, site)))
    _install(ctx, python_of(ctx), ctx.attr.requirements, "--target=%s" % site)
    fingerprint = [ctx.read(ctx.attr.requirements)]

    # They are pinned for this platform. Elsewhere, the flows that need them say what is missing.
    if ctx.attr.conda and (ctx.os.name, ctx.os.arch) == ("linux", "amd64"):
        command = [Label("//tools/setup:conda_install"), conda] + ctx.attr.conda
        run_step(ctx, "Installing " + ", ".join(ctx.attr.conda), command)

        # Each file here is named after a package, its version and its build.
        fingerprint += sorted([file.basename for file in conda.get_child("conda-meta").readdir()])

    for name, value in ctx.attr.env.items():
        value = value.replace("{site}", str(site)).replace("{conda}", str(conda))
        script.append('[ -n "${%s+set}" ] || export %s=%s' % (name, name, _relocatable(ctx, value)))

    ctx.file("etconform_overlay.sh", "\n".join(script) + "\n", executable = False)
    ctx.file("fingerprint.txt", "\n".join(fingerprint), executable = False)
    ctx.file("BUILD", _OVERLAY_BUILD.format(rules = _RULES))

python_overlay = repository_rule(
    doc = "Further packages, seen only by targets that depend on `@<name>//:overlay`.",
    implementation = _python_overlay_impl,
    attrs = {
        "conda": attr.string_list(doc = "conda-forge packages for x86-64 Linux, as `name==version`."),
        "env": attr.string_dict(
            doc = "Variables to set where they are unset. In a value, `{site}` is the folder " +
                  "of the Python packages and `{conda}` the prefix of the others.",
        ),
        "interpreter": attr.bool(
            doc = "Whether its targets get an interpreter whose own scripts are the overlay's.",
        ),
        "requirements": attr.label(
            doc = "A hash-locked file of what the base environment lacks, or has at another " +
                  "version. Exactly these are installed.",
            mandatory = True,
        ),
    },
)
