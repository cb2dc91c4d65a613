load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "running")

py_module(
    name = "runner",
    deps = [
        ":from_cache",
        ":results",
        "//harness:case",
        "//harness:errors",
        "//harness:evidence",
        "//harness:failure",
        "//harness:flow",
        "//harness:progress",
        "//harness:result",
        "//harness:settings",
        "//harness/cache:entries",
        "//harness/checks:verdict",
        "//harness/executors:keeper",
        "//harness/scheduling:host",
        "//harness/workers:isolation",
        "//harness/workers:reach",
    ],
)

py_unit_test(
    name = "runner_test",
    sample = "not spawned_worker_is_kept",
    deps = ["//harness"],
)

py_module(
    name = "service",
    deps = [
        ":results",
        ":runner",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/scheduling:host",
        "//harness/workers:assignments",
        "//harness/workers:isolation",
        "//harness/workers:pickling",
    ],
)

py_module(
    name = "from_cache",
    deps = [
        ":results",
        "//harness:case",
        "//harness:evidence",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/cache:entries",
        "//harness/scheduling:host",
        "//harness/sources:stored",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "results",
    deps = [
        "//harness:case",
        "//harness:evidence",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/diagnose:driver",
        "//harness/diagnose:failures",
        "//harness/scheduling:scheduler",
        "//harness/workers:pool",
    ],
)
