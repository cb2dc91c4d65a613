load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "sources")

py_module(
    name = "cut_programs",
    deps = [
        ":prepare",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
        "//harness/segments:forcing",
        "//harness/segments:network",
        "//harness/segments:shelf",
        "//harness/stages:build",
        "//harness/stages:given_model",
        "//harness/stages:reference",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:usefulness",
    ],
)

py_module(
    name = "cutting",
    deps = [
        ":cut_programs",
        ":prepare",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:settings",
        "//harness:tracker",
        "//harness/graph:cuts",
        "//harness/stages:build",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "finished",
    deps = [
        ":exploring",
        ":finished_data",
        ":made",
        ":prepare",
        ":quantized_program",
        ":twin",
        ":users_model",
        "//harness:case",
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/cost:planned_memory",
        "//harness/explore:calls",
        "//harness/explore:dimensions",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:lower",
        "//harness/stages:program_file",
    ],
)

py_module(
    name = "finished_data",
    deps = [
        "//harness:errors",
        "//harness:prepared",
        "//harness/stages:program_file",
    ],
)

py_module(
    name = "given_inputs",
    deps = [
        "//harness:errors",
        "//harness/authoring:case_file",
        "//harness/authoring:input_files",
        "//harness/patches:private",
        "//harness/stages:build",
        "//harness/stages:export",
    ],
)

py_module(
    name = "prepare",
    deps = [
        ":given_inputs",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/dependencies:states",
        "//harness/explore:dimensions",
        "//harness/explore:noise",
        "//harness/explore:screening",
        "//harness/graph:grids",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:fed_back",
        "//harness/stages:lower",
        "//harness/stages:quantize",
        "//harness/stages:reference",
        "//harness/stages:script_lines",
        "//harness/stages:serialize",
        "//harness/verdict:compare",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:fidelity",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "refusals",
    deps = [
        "//harness:result",
        "//harness/cost:left_out",
        "//harness/cost:operations",
        "//harness/faults:masking",
        "//harness/graph:names",
        "//harness/patches:hooks",
    ],
)

py_module(
    name = "sample",
    deps = [
        ":building",
        ":fresh",
        ":prepare",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:settings",
        "//harness:tracker",
        "//harness/authoring:tensors",
        "//harness/faults:masking",
        "//harness/stages:lower",
    ],
)

py_module(
    name = "stored",
    deps = [
        ":made",
        "//harness:case",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/bundle:artifact",
        "//harness/executors:numpy_runtime",
    ],
)

py_module(
    name = "users_export",
    deps = [
        ":by_flow",
        ":exploring",
        ":prepare",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/explore:dimensions",
        "//harness/faults:masking",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:given_model",
        "//harness/stages:own_export",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "by_flow",
    deps = [
        ":cutting",
        ":exploring",
        ":made",
        ":prepare",
        "//harness:flow",
        "//harness:settings",
        "//harness:tracker",
        "//harness/cost:left_out",
        "//harness/cost:measuring",
        "//harness/explore:calls",
    ],
)

py_module(
    name = "fresh",
    deps = [
        ":by_flow",
        ":finished",
        ":frozen_state",
        ":made",
        ":noisy",
        ":prepare",
        ":refusals",
        ":unrounded",
        ":users_export",
        ":users_model",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:stats",
        "//harness:tracker",
        "//harness/cost:left_out",
        "//harness/explore:calls",
        "//harness/explore:telling",
        "//harness/stages:build",
    ],
)

py_module(
    name = "made",
    deps = [
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
        "//harness/cost:anatomy",
    ],
)

py_module(
    name = "tensors",
    deps = [
        "//harness:result",
        "//harness:tracker",
        "//harness/stages:build",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "users_model",
    deps = [
        ":frozen_state",
        ":prepare",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:stats",
        "//harness:tracker",
        "//harness/graph:names",
        "//harness/patches:poisoning",
        "//harness/patches:private",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:layer_noise",
        "//harness/stages:operator_graph",
        "//harness/stages:quantize",
        "//harness/stages:reference",
        "//harness/stages:serialize",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:fidelity",
    ],
)

py_module(
    name = "companions",
    deps = [
        ":building",
        ":by_flow",
        ":prepare",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:settings",
        "//harness:tracker",
    ],
)

py_module(
    name = "exploring",
    deps = [
        ":prepare",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/explore:calls",
        "//harness/explore:screening",
        "//harness/explore:summary",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:given_model",
        "//harness/stages:reference",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "failing_inputs",
    deps = [
        "//harness:failure",
        "//harness:files",
        "//harness:prepared",
        "//harness:result",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "frozen_state",
    deps = [
        ":prepare",
        "//harness:failure",
        "//harness:result",
        "//harness:tracker",
        "//harness/patches:private",
        "//harness/stages:build",
        "//harness/stages:reference",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "noisy",
    deps = [
        ":prepare",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
        "//harness/explore:noise",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:own_export",
        "//harness/stages:program_file",
        "//harness/stages:quantize",
        "//harness/stages:reference",
        "//harness/verdict:expected",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "twin",
    deps = [
        ":cutting",
        ":prepare",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:settings",
        "//harness:tracker",
        "//harness/stages:build",
        "//harness/stages:program_file",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "quantized_program",
    deps = [
        ":users_model",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness/graph:names",
        "//harness/stages:program_file",
        "//harness/verdict:fidelity",
    ],
)

py_module(
    name = "building",
    deps = [
        ":given_inputs",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/stages:build",
        "//harness/stages:fed_back",
        "//harness/stages:metric",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "unrounded",
    deps = [
        ":prepare",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
        "//harness/stages:export",
        "//harness/stages:quantize",
        "//harness/stages:reference",
    ],
)
