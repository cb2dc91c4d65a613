load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "pipeline")

py_module(
    name = "packing",
    deps = [
        ":attribution",
        ":execute",
        ":prepare",
        ":tracker",
        "//harness:case",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/processors:placing",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:reference",
        "//harness/verdict:expected",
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
        ":own_faults",
        ":path",
        ":prepare",
        ":reruns",
        ":tracker",
        "//harness:case",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/processors:placing",
        "//harness/stages:build",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:reference",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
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

py_module(
    name = "execute",
    deps = [
        ":tracker",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness:signature",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "measuring",
    deps = [
        ":execute",
        ":prepare",
        ":refusals",
        ":tracker",
        "//harness:case",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "path",
    deps = [
        ":cutting",
        ":execute",
        ":fitting",
        ":measuring",
        ":prepare",
        ":reruns",
        ":segment_verdict",
        ":summary",
        ":tracker",
        "//harness:case",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/bundle:artifact",
        "//harness/bundle:stored_case",
        "//harness/processors:placing",
        "//harness/store:entries",
    ],
)

py_module(
    name = "prepare",
    deps = [
        ":given_inputs",
        ":own_pipeline",
        ":tracker",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness:settings",
        "//harness/bundle:artifact",
        "//harness/stages:build",
        "//harness/stages:carrying",
        "//harness/stages:export",
        "//harness/stages:lower",
        "//harness/stages:quantize",
        "//harness/stages:reference",
        "//harness/stages:serialize",
        "//harness/verdict:compare",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "tracker",
    deps = [
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:machine",
        "//harness:result",
        "//harness:signature",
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

py_module(
    name = "cutting",
    deps = [
        ":cut_programs",
        ":execute",
        ":prepare",
        ":segment_verdict",
        ":tracker",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/segments:cuts",
        "//harness/stages:build",
        "//harness/stages:reference",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "segment_verdict",
    deps = [
        ":cut_runs",
        ":execute",
        ":tracker",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_unit_test(
    name = "calls_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "own_faults",
    deps = [
        ":execute",
        ":prepare",
        ":tracker",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness/stages:lower",
        "//harness/stages:lowered_graph",
        "//harness/stages:own_export",
        "//harness/verdict:compare",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "own_pipeline",
    deps = [
        ":tracker",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness/faults:masking",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:given_model",
        "//harness/stages:own_export",
    ],
)

py_unit_test(
    name = "own_pipeline_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "fitting",
    deps = [
        ":fitting_data",
        ":prepare",
        ":tracker",
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/stages:export",
        "//harness/stages:lower",
        "//harness/stages:program_file",
    ],
)

py_module(
    name = "given_inputs",
    deps = [
        "//harness:errors",
        "//harness/authoring:case_file",
        "//harness/authoring:input_files",
        "//harness/stages:build",
        "//harness/stages:export",
    ],
)

py_module(
    name = "refusals",
    deps = [
        "//harness:result",
        "//harness/stages:lower",
    ],
)

py_module(
    name = "summary",
    deps = [
        ":prepare",
        ":tracker",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:layer_noise",
        "//harness/stages:operator_graph",
        "//harness/stages:quantize",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "fitting_data",
    deps = [
        "//harness:errors",
        "//harness:prepared",
        "//harness/stages:program_file",
    ],
)

py_module(
    name = "cut_programs",
    deps = [
        ":prepare",
        ":tracker",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness/segments:forcing",
        "//harness/segments:network",
        "//harness/stages:build",
        "//harness/stages:given_model",
        "//harness/stages:reference",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:usefulness",
    ],
)

py_module(
    name = "cut_runs",
    deps = [
        ":execute",
        ":tracker",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "reruns",
    deps = [
        ":execute",
        ":tracker",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:signature",
        "//harness/processors:placing",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "experiments",
    deps = [
        ":prepare",
        ":tracker",
        "//harness:case",
        "//harness:flow",
        "//harness:settings",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:fault",
        "//harness/faults:op",
        "//harness/stages:build",
    ],
)

py_module(
    name = "sample",
    deps = [
        ":prepare",
        ":tracker",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:settings",
        "//harness/authoring:tensors",
        "//harness/faults:masking",
        "//harness/stages:lower",
    ],
)
