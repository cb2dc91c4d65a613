load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "scheduling")

py_module(
    name = "attribution",
    deps = [
        "//harness/patches:private",
        "//harness/stages:lower",
    ],
)

py_module(
    name = "batches",
    deps = [
        ":together",
        ":traces",
        "//harness:case",
        "//harness:evidence",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
        "//harness/checks:verdict",
        "//harness/patches:private",
        "//harness/pipeline:path",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "deaths",
    deps = [
        "//harness:evidence",
        "//harness:failure",
        "//harness:machine",
        "//harness:result",
        "//harness:signature",
        "//harness/workers:child",
    ],
)

py_module(
    name = "host",
    deps = [
        ":traces",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:settings",
        "//harness:shortcut",
        "//harness/authoring:tensors",
        "//harness/cache:entries",
        "//harness/dependencies:watch",
        "//harness/executors:keeper",
        "//harness/executors:numpy_runtime",
        "//harness/patches:common",
        "//harness/pipeline:path",
        "//harness/sources:building",
        "//harness/sources:companions",
        "//harness/sources:fresh",
        "//harness/sources:prepare",
        "//harness/sources:tensors",
        "//harness/workers:isolation",
        "//harness/workers:memory",
        "//harness/workers:pool",
        "//harness/workers:reach",
        "//harness/workers:spares",
    ],
)

py_module(
    name = "packs",
    deps = [
        ":attribution",
        ":together",
        "//harness:case",
        "//harness:cpu",
        "//harness:evidence",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:settings",
        "//harness:shortcut",
        "//harness:tracker",
        "//harness/checks:checking",
        "//harness/checks:subject",
        "//harness/graph:names",
        "//harness/patches:private",
        "//harness/pipeline:path",
        "//harness/processors:placing",
        "//harness/sources:building",
        "//harness/sources:made",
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
        ":grouping",
        ":host",
        ":packs",
        ":together",
        "//harness:case",
        "//harness:evidence",
        "//harness:failure",
        "//harness:flow",
        "//harness:progress",
        "//harness:result",
        "//harness:settings",
        "//harness/checks:checking",
        "//harness/pipeline:path",
        "//harness/workers:isolation",
        "//harness/workers:pool",
        "//harness/workers:spares",
    ],
)

py_module(
    name = "grouping",
    deps = [
        ":batches",
        ":host",
        ":traces",
        "//harness:case",
        "//harness:flow",
        "//harness:settings",
    ],
)

py_module(
    name = "together",
    deps = [
        "//harness:evidence",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
    ],
)

py_unit_test(
    name = "deaths_test",
    size = "small",
    deps = [
        ":deaths",
        "//harness:evidence",
        "//harness:result",
        "//harness:stats",
        "//harness/workers:child",
    ],
)

py_module(
    name = "traces",
    deps = [
        "//harness:shortcut",
        "//harness/patches:private",
    ],
)

py_module(
    name = "offering",
    deps = [
        ":attribution",
        ":packs",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/graph:delegation",
        "//harness/sources:building",
        "//harness/sources:prepare",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:quantize",
    ],
)
