load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "scheduling")

py_module(
    name = "attribution",
    deps = ["//harness/stages:lower"],
)

py_module(
    name = "batches",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
        "//harness/pipeline:path",
        "//harness/workers:isolation",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "deaths",
    deps = [
        "//harness:failure",
        "//harness:machine",
        "//harness:result",
        "//harness:signature",
        "//harness/workers:pool",
    ],
)

py_module(
    name = "host",
    deps = [
        ":packs",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:settings",
        "//harness/authoring:tensors",
        "//harness/cache:entries",
        "//harness/dependencies:watch",
        "//harness/diagnose:blame",
        "//harness/executors:numpy_runtime",
        "//harness/patches:common",
        "//harness/pipeline:path",
        "//harness/sources:finished",
        "//harness/sources:refusals",
        "//harness/sources:summary",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "packs",
    deps = [
        ":attribution",
        "//harness:case",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/processors:placing",
        "//harness/sources:prepare",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:reference",
        "//harness/verdict:expected",
    ],
)

py_unit_test(
    name = "packs_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "scheduler",
    deps = [
        ":batches",
        ":deaths",
        ":host",
        ":packs",
        "//harness:case",
        "//harness:cpu",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
        "//harness/diagnose:blame",
        "//harness/diagnose:driver",
        "//harness/pipeline:path",
        "//harness/workers:isolation",
        "//harness/workers:pool",
    ],
)
