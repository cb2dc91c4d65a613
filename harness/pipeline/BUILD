load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "pipeline")

py_unit_test(
    name = "pipeline_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_unit_test(
    name = "whole_models_test",
    deps = ["//harness"],
)

py_module(
    name = "path",
    deps = [
        "//harness:case",
        "//harness:evidence",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
        "//harness:tracker",
        "//harness/bundle:artifact",
        "//harness/cache:entries",
        "//harness/checks:checking",
        "//harness/checks:subject",
        "//harness/checks:verdict",
        "//harness/processors:placing",
        "//harness/sources:building",
        "//harness/sources:cutting",
        "//harness/sources:failing_inputs",
        "//harness/sources:fresh",
        "//harness/sources:made",
        "//harness/sources:prepare",
        "//harness/sources:stored",
        "//harness/sources:tensors",
        "//harness/stages:build",
        "//harness/workers:memory",
    ],
)

py_unit_test(
    name = "trust_test",
    size = "large",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_unit_test(
    name = "calls_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
        "//tools/api:guarding",
    ],
)

py_unit_test(
    name = "own_pipeline_test",
    sample = "not own_fault",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)
