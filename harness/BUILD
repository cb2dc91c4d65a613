load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "harness")

py_module(
    name = "case",
    deps = [":tier"],
)

py_module(
    name = "drawing",
    deps = [":tensors"],
)

py_module(
    name = "families",
    deps = [
        ":case",
        ":tier",
        ":variations",
    ],
)

py_module(name = "tensors")

py_module(name = "tier")

py_module(
    name = "variations",
    deps = [
        ":case",
        ":tensors",
    ],
)

py_module(
    name = "blame",
    deps = [
        ":aftermath",
        ":case",
        ":flow",
        ":lowered_graph",
        ":pipeline",
        ":result",
        ":settings",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:lower",
        "//harness/stages:reference",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "case_file",
    deps = [
        ":case",
        ":flow",
    ],
)

py_module(name = "errors")

py_module(
    name = "executor",
    deps = [
        ":machine",
        ":result",
        "//harness/verdict:plain",
    ],
)

py_module(
    name = "flow",
    deps = [
        ":errors",
        ":executor",
        ":shortcut",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "host",
    deps = [
        ":aftermath",
        ":blame",
        ":case",
        ":flow",
        ":isolation",
        ":model_pipeline",
        ":packing",
        ":pipeline",
        ":result",
        ":settings",
        ":shortcuts",
        ":tensors",
    ],
)

py_module(
    name = "isolation",
    deps = [":settings"],
)

py_module(
    name = "lowered_graph",
    deps = ["//harness/stages:lower"],
)

py_module(name = "machine")

py_module(
    name = "pipeline",
    deps = [
        ":artifact",
        ":case",
        ":case_file",
        ":executor",
        ":flow",
        ":result",
        ":settings",
        ":terms",
        ":trial",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:lower",
        "//harness/stages:quantize",
        "//harness/stages:reference",
        "//harness/stages:serialize",
        "//harness/verdict:budget",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:shadow",
    ],
)

py_module(
    name = "result",
    visibility = [
        "//harness:__subpackages__",
        "//reporting:__subpackages__",
    ],
)

py_module(
    name = "runner",
    deps = [
        ":case",
        ":errors",
        ":flow",
        ":host",
        ":isolation",
        ":result",
        ":settings",
    ],
)

py_module(name = "settings")

py_module(
    name = "shortcuts",
    deps = [":shortcut"],
)

py_module(name = "signature")

py_module(
    name = "baseline",
    deps = [
        ":errors",
        ":folding",
        ":result",
        ":tier",
    ],
)

py_module(
    name = "gate",
    deps = [
        ":baseline",
        ":errors",
        ":result",
        ":tier",
    ],
)

py_module(name = "shortcut")

py_module(
    name = "attribution",
    deps = ["//harness/stages:lower"],
)

py_module(name = "folding")

py_module(
    name = "fuzzing",
    deps = [
        ":baseline",
        ":case",
        ":flow",
        ":host",
        ":isolation",
        ":result",
        ":settings",
        "//harness/reducer:search",
    ],
)

py_module(
    name = "limits",
    deps = [":errors"],
)

py_module(
    name = "packing",
    deps = [
        ":attribution",
        ":case",
        ":executor",
        ":flow",
        ":isolation",
        ":pipeline",
        ":settings",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:reference",
    ],
)

py_unit_test(
    name = "baseline_test",
    deps = [
        ":baseline",
        ":errors",
        ":machine",
        ":result",
        ":signature",
        ":tier",
    ],
)

py_unit_test(
    name = "families_test",
    deps = [
        ":case",
        ":families",
        ":machine",
        ":tensors",
        ":tier",
        "//harness/stages:build",
    ],
)

py_unit_test(
    name = "gate_test",
    deps = [
        ":baseline",
        ":gate",
        ":machine",
        ":result",
        ":tier",
    ],
)

py_unit_test(
    name = "machine_test",
    deps = [":machine"],
)

py_unit_test(
    name = "pipeline_test",
    deps = [
        ":case",
        ":executor",
        ":flow",
        ":host",
        ":machine",
        ":result",
        ":runner",
        ":settings",
        ":tensors",
        "//backends/xnnpack",
        "//harness/verdict:precision",
    ],
)

py_unit_test(
    name = "runner_test",
    deps = [
        ":case",
        ":executor",
        ":flow",
        ":host",
        ":machine",
        ":result",
        ":runner",
        ":settings",
    ],
)

py_unit_test(
    name = "shortcuts_test",
    deps = [
        ":case",
        ":host",
        ":isolation",
        ":machine",
        ":result",
        ":runner",
        ":shortcut",
        ":shortcuts",
    ],
)

py_unit_test(
    name = "signature_test",
    deps = [
        ":machine",
        ":signature",
    ],
)

py_unit_test(
    name = "folding_test",
    deps = [
        ":folding",
        ":machine",
    ],
)

py_unit_test(
    name = "packing_test",
    deps = [
        ":case",
        ":executor",
        ":flow",
        ":host",
        ":machine",
        ":result",
        ":runner",
        ":settings",
        ":tensors",
        "//backends/xnnpack",
    ],
)

py_module(
    name = "aftermath",
    deps = [
        ":isolation",
        ":result",
        ":signature",
    ],
)

py_module(
    name = "artifact",
    deps = [
        ":executor",
        ":result",
        ":terms",
        "//harness/verdict:expected",
        "//harness/verdict:plain",
    ],
)

py_module(
    name = "bundle",
    deps = [
        ":artifact",
        ":errors",
        ":limits",
        ":result",
    ],
)

py_module(
    name = "command",
    deps = [
        ":errors",
        ":executor",
        ":flow",
        ":manifest",
    ],
)

py_module(
    name = "manifest",
    deps = [
        ":executor",
        "//harness/verdict:plain",
    ],
)

py_module(
    name = "plain_runtime",
    deps = [
        ":executor",
        "//harness/verdict:expected",
        "//harness/verdict:plain",
    ],
)

py_module(
    name = "replay",
    deps = [
        ":aftermath",
        ":artifact",
        ":case",
        ":command",
        ":executor",
        ":flow",
        ":isolation",
        ":plain_runtime",
        ":result",
        ":settings",
        ":trial",
        "//harness/verdict:plain",
    ],
)

py_module(
    name = "trial",
    deps = [
        ":executor",
        ":result",
        ":signature",
        ":terms",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:plain",
    ],
)

py_unit_test(
    name = "whole_models_test",
    deps = [":harness"],
)

py_module(name = "memory")

py_module(
    name = "model_pipeline",
    deps = [
        ":executor",
        ":memory",
        ":pipeline",
        ":result",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/verdict:compare",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "service",
    deps = [
        ":case",
        ":errors",
        ":flow",
        ":host",
        ":machine",
        ":result",
        ":runner",
        ":settings",
    ],
)

py_module(
    name = "terms",
    deps = [
        ":result",
        ":signature",
        "//harness/verdict:expected",
    ],
)
