"""What our BUILD files load."""

load("@etconform_backends//:backends.bzl", "BACKENDS")
load("@etconform_host//:jobs.bzl", "JOBS")
load(":conformance.bzl", "SUITES", "conformance_test")
load(
    ":python.bzl",
    _py_module = "py_module",
    _py_package = "py_package",
    _py_unit_test = "py_unit_test",
)
load(":rules.bzl", "py_binary", "py_test", "test_suite")

py_module = _py_module
py_package = _py_package
py_unit_test = _py_unit_test

# For a target that can run any flow.
ALL_OVERLAYS = {overlay: None for backend in BACKENDS for overlay in backend.environment}.keys()

_NEED_THE_NETWORK = ["pretrained"]
_THROUGH_RUNNER = dict(args = ["--executor=cpp"], data = ["//tools/example_runner"])
_ON_ARM = dict(args = ["--processor=cortex-a76"], data = ["//tools/example_runner:build_inputs"])

def _extended(attributes, **more):
    return attributes | {name: attributes.get(name, []) + items for name, items in more.items()}

def py_command(name, main, deps):
    """A public program that can run every suite through every flow.

    Args:
      name: the target's name.
      main: its Python file.
      deps: that file's library.
    """
    everything = ["//backends", "//harness", "//reporting", "//suites"]
    py_binary(
        name = name,
        srcs = [main],
        main = main,
        data = ["//tools/example_runner:build_inputs", "//tools/example_runner:if_possible"],
        deps = deps + everything + ALL_OVERLAYS,
        visibility = ["//visibility:public"],
    )

def py_benchmark(name, deps, sample = None, nightly = None, data = []):
    """A measuring program for `bazel run`. One that can fail is a test too, and has a sample.

    Args:
      name: its Python file's name, without `.py`.
      deps: the targets of the modules that it imports.
      sample: flags that make it short, as `<name>_sample`.
      nightly: flags for a longer sample, as `<name>_nightly`, which is not in `//...`.
      data: files that it reads.
    """
    common = dict(
        data = data,
        srcs = [name + ".py"],
        main = name + ".py",
        deps = deps + [
            ":init",
            "//backends/xnnpack",
            "//reporting",
            "//suites/generated",
            "//suites/operators",
            "//suites/patterns",
            "//tools/cli:__main__",
            "//tools/cli:app",
        ],
    )
    common["deps"] = {dep: None for dep in common["deps"]}.keys()
    if sample == None:
        py_binary(name = name, **common)
        return
    py_test(
        name = name,
        args = ["--jobs=%d" % JOBS],
        tags = ["block-network", "cpu:%d" % JOBS, "manual"],
        timeout = "eternal",
        **common
    )
    common.update(timeout = "long", visibility = ["//tools:__pkg__"])
    py_test(name = name + "_sample", args = ["--jobs=1"] + sample, tags = ["block-network"], **common)
    if nightly:
        tags = ["block-network", "manual"]
        py_test(name = name + "_nightly", args = ["--jobs=1"] + nightly, tags = tags, **common)

def suite_package(name, sample = None, deps = [], data = [], in_ci = None, nightly = [], arm_in_ci = [], run_args = [], tags = [], **kwargs):
    """A suite's library, `:<flow>`, `:<flow>_cpp` and `:<flow>_arm64`, and smoke tests of gated flows.

    Args:
      name: the folder's name.
      sample: a few families of the smoke tier, which slow backends run as `:<flow>_sample`.
      deps: what its cases import.
      data: files that its cases read.
      in_ci: the flows whose smoke tier `//...` runs. By default, all that are gated.
      nightly: flows so like another that `//...` leaves them to the nightly workflow.
      arm_in_ci: the flows whose smoke tier `//...` runs on Arm too.
      run_args: flags for every test.
      tags: for every test.
      **kwargs: passed to every `conformance_test`.
    """
    if name not in SUITES:
        fail("Add %r to SUITES in tools/starlark/conformance.bzl." % name)
    py_package(name = name, deps = deps, data = data)
    for backend in BACKENDS:
        for flow, gated_suites in backend.flows.items():
            common = dict(
                suite = name,
                flow = flow,
                args = run_args,
                require_run = flow not in backend.only_lowers + backend.runs_in_part,
                deps = [backend.library] + backend.environment,
                visibility = ["//visibility:public"],
                **kwargs
            )
            manual = tags + ["manual"]

            # A whole suite is too long for `//...`.
            conformance_test(name = flow, tags = manual, **common)
            conformance_test(name = flow + "_cpp", tags = manual, **_extended(common, **_THROUGH_RUNNER))
            on_arm = dict(deps = ["@etconform_arm64//:overlay"], **_ON_ARM)
            if backend.runs_on_arm:
                conformance_test(name = flow + "_arm64", tags = manual, **_extended(common, **on_arm))
            if name not in gated_suites:
                continue

            # Much of a short run is start-up, which uses one core.
            common.update(tier = "smoke", timeout = "long", jobs = 1)
            common["require_run"] = flow not in backend.only_lowers
            sampled = backend.slow and sample
            left_out = sampled or flow in nightly or (in_ci != None and flow not in in_ci)
            conformance_test(name = flow + "_smoke", tags = manual if left_out else tags, **common)
            if flow in arm_in_ci:
                conformance_test(name = flow + "_arm64_smoke", tags = tags, **_extended(common, **on_arm))
            if sampled:
                # Bazel splits `args` as a shell would, and expands a lone `$`.
                chosen = "'--filter=^%s/(%s)$$'" % (name, "|".join(sample))
                conformance_test(name = flow + "_sample", tags = manual if flow in nightly else tags, **_extended(common, args = [chosen]))

def runner_sample(name, suite, flow, cases):
    """A few cases through the C++ runner, for `//...`.

    Args:
      name: the target's name.
      suite: the suite's name.
      flow: the flow's name.
      cases: a regex for the ids, after the suite's name.
    """
    [backend] = [backend for backend in BACKENDS if flow in backend.flows]
    conformance_test(
        name = name,
        suite = suite,
        flow = flow,
        jobs = 1,
        timeout = "long",
        require_run = True,
        args = _THROUGH_RUNNER["args"] + ["'--filter=^%s/(%s)$$'" % (suite, cases)],
        data = _THROUGH_RUNNER["data"],
        deps = [backend.library] + backend.environment,
    )

def backend_package(name, deps = [], data = []):
    """A backend's library with its baselines, and `:conformance`: all that it answers for.

    Args:
      name: the folder's name.
      deps: what its flows import.
      data: files that its flows read.
    """
    listed = [backend for backend in BACKENDS if backend.name == name]
    if not listed:
        fail("Add %r to backends/backends.bzl." % name)
    baselines = native.glob(["baselines/**"], allow_empty = True)
    py_package(name = name, deps = deps, data = data + baselines)

    unit_tests = native.glob(["**/*_test.py"], allow_empty = True)
    test_suite(
        name = "conformance",
        tags = ["manual"],
        tests = [":" + file.removesuffix(".py") for file in unit_tests] + [
            "//suites/%s:%s" % (suite, flow)
            for flow, suites in listed[0].flows.items()
            for suite in suites
            if suite not in _NEED_THE_NETWORK
        ],
    )
