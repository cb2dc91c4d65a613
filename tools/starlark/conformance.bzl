"""The tests that run a suite through a flow."""

load("@etconform_host//:jobs.bzl", "JOBS")
load(":rules.bzl", "py_test")

# Any other suite is a plugin's, or a folder of case files.
SUITES = ["generated", "models", "operators", "opinfo", "patterns", "pretrained", "recipes", "threads", "transformers"]

def conformance_test(
        name,
        suite,
        flow,
        plugin = None,
        baseline_dir = None,
        tier = None,
        jobs = JOBS,
        args = [],
        data = [],
        deps = [],
        tags = [],
        timeout = "eternal",
        require_run = False,
        times = None,
        **kwargs):
    """Runs one suite through one flow and gates on its baseline, in any workspace.

    Args:
      name: the target's name.
      suite: a suite's name, such as "operators", or a folder of case files, such as "./cases".
      flow: a flow's name.
      plugin: the Python file that defines the flow, unless one of etconform's backends does.
      baseline_dir: the folder of that flow's baselines, relative to this package.
      tier: "smoke", "core", "broad" or "full". By default, what the baseline records.
      jobs: worker processes, and so the cores that Bazel reserves.
      args: further flags for the runner.
      data: further files.
      deps: further Python libraries, whose `imports` apply, and overlays.
      tags: further tags. Without "requires-network" it has no network.
      timeout: as for any test.
      require_run: whether a case that is only lowered fails the test, as does a run with no pass.
        A filtered or sharded run needs no pass.
      times: the results of an earlier run, by which the shards are balanced.
      **kwargs: `env`, `env_inherit`, `imports`, and what any test takes.
    """
    main = Label("//tools/cli:suite_runner.py")
    if "/" in suite:
        folder = suite.removeprefix("./")
        data = data + native.glob([folder + "/**"])
        suite = "./%s/%s" % (native.package_name(), folder)
    flags = ["--suite=" + suite, "--flow=" + flow, "--jobs=%d" % jobs]
    if tier:
        flags.append("--tier=" + tier)
    if require_run:
        flags.append("--require_run")
    if times:
        flags.append("--shard_times=$(rootpath %s)" % times)
        data = data + [times]
    if plugin:
        flags.append("--plugin=$(rootpath %s)" % plugin)
        data = data + [plugin]
    if baseline_dir:
        folders = [native.package_name(), baseline_dir]
        flags.append("--baseline_dir=" + "/".join([folder for folder in folders if folder]))

        # Empty until the first --update_baseline.
        data = data + native.glob([baseline_dir + "/**"], allow_empty = True)
    py_test(
        name = name,
        timeout = timeout,
        srcs = [main],
        main = main,
        args = flags + args,
        data = data,
        deps = deps + [
            Label("//harness"),
            Label("//reporting"),
            Label("//suites/" + suite if suite in SUITES else "//suites:init"),
            Label("//tools/cli:suite_runner"),
        ],
        tags = ["cpu:%d" % jobs] + tags + ([] if "requires-network" in tags else ["block-network"]),
        **kwargs
    )
