load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "running")

py_module(
    name = "runner",
    deps = [
        ":from_cache",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/cache:entries",
        "//harness/scheduling:host",
        "//harness/scheduling:scheduler",
        "//harness/workers:isolation",
    ],
)

py_unit_test(
    name = "runner_test",
    deps = ["//harness"],
)

py_module(
    name = "service",
    deps = [
        ":runner",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/scheduling:host",
        "//harness/scheduling:scheduler",
        "//harness/workers:isolation",
        "//harness/workers:pickling",
    ],
)

py_module(
    name = "from_cache",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/cache:entries",
        "//harness/scheduling:host",
        "//harness/scheduling:scheduler",
        "//harness/sources:stored",
        "//harness/workers:isolation",
    ],
)
