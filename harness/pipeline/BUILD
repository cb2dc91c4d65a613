load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "pipeline")

py_module(
    name = "stepwise",
    deps = [
        ":requirements",
        ":trial",
        "//harness:case",
        "//harness:executor",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/authoring:case_file",
        "//harness/bundle:artifact",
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
    name = "model_pipeline",
    deps = [
        ":stepwise",
        "//harness:executor",
        "//harness:result",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/verdict:compare",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "trial",
    deps = [
        ":requirements",
        "//harness:executor",
        "//harness:result",
        "//harness:signature",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "requirements",
    deps = [
        "//harness:result",
        "//harness:signature",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "packing",
    deps = [
        ":attribution",
        ":stepwise",
        "//harness:case",
        "//harness:executor",
        "//harness:flow",
        "//harness:settings",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:reference",
        "//harness/workers:isolation",
    ],
)

py_unit_test(
    name = "packing_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "blame",
    deps = [
        ":stepwise",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:reference",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/workers:crash_report",
    ],
)

py_module(
    name = "attribution",
    deps = ["//harness/stages:lower"],
)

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
