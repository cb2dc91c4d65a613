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
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/checks:segments",
        "//harness/graph:cuts",
        "//harness/stages:build",
        "//harness/stages:reference",
        "//harness/verdict:precision",
    ],
)

py_module(
    name = "finished",
    deps = [
        ":finished_data",
        ":prepare",
        "//harness:errors",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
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
        "//harness/stages:build",
        "//harness/stages:export",
    ],
)

py_module(
    name = "prepare",
    deps = [
        ":given_inputs",
        ":users_export",
        "//harness:case",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/bundle:artifact",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:fed_back",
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
    name = "refusals",
    deps = [
        "//harness:result",
        "//harness/stages:lower",
    ],
)

py_module(
    name = "sample",
    deps = [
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
        "//harness:case",
        "//harness:executor",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness/bundle:artifact",
        "//harness/executors:numpy_runtime",
    ],
)

py_module(
    name = "summary",
    deps = [
        ":prepare",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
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
    name = "users_export",
    deps = [
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:tracker",
        "//harness/faults:masking",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:given_model",
        "//harness/stages:own_export",
    ],
)
