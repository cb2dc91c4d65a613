load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "running")

py_module(
    name = "host",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/authoring:tensors",
        "//harness/pipeline:blame",
        "//harness/pipeline:model_pipeline",
        "//harness/pipeline:packing",
        "//harness/pipeline:stepwise",
        "//harness/shortcuts:common",
        "//harness/workers:crash_report",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "runner",
    deps = [
        ":host",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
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
        ":host",
        ":runner",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:machine",
        "//harness:result",
        "//harness:settings",
    ],
)
