load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "stages")

py_module(
    name = "build",
    deps = [
        ":given_model",
        "//harness:case",
        "//harness:errors",
        "//harness:executor",
        "//harness/authoring:drawing",
        "//harness/authoring:tensors",
        "//harness/patches:private",
    ],
)

py_module(
    name = "export",
    deps = [
        ":build",
        "//harness/graph:grids",
        "//harness/graph:op",
        "//harness/patches:private",
    ],
)

py_module(
    name = "lower",
    deps = [
        ":export",
        ":own_export",
        "//harness:flow",
        "//harness:result",
        "//harness/faults:masking",
        "//harness/graph:names",
        "//harness/graph:origins",
        "//harness/patches:private",
    ],
)

py_module(
    name = "quantize",
    deps = [
        ":build",
        ":export",
        ":reference",
        "//harness:flow",
        "//harness/faults:kept_in_float",
        "//harness/graph:grids",
        "//harness/graph:op",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "reference",
    deps = [
        ":build",
        "//harness:errors",
        "//harness:prepared",
        "//harness/patches:private",
        "//harness/verdict:attention",
        "//harness/verdict:budget",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:precision",
        "//harness/verdict:shadow",
        "//harness/verdict:usefulness",
    ],
)

py_module(
    name = "serialize",
    deps = [
        ":lower",
        ":own_export",
        ":script_lines",
        "//harness:executor",
        "//harness:flow",
    ],
)

py_module(
    name = "lowered_graph",
    deps = [
        ":lower",
        "//harness/patches:private",
    ],
)

py_module(name = "given_model")

py_module(
    name = "own_export",
    deps = [
        ":build",
        ":given_model",
        ":reference",
        "//harness:data_files",
        "//harness:errors",
        "//harness/patches:hooks",
        "//harness/patches:private",
    ],
)

py_module(
    name = "layer_noise",
    deps = [
        ":build",
        ":operator_graph",
        ":reference",
        "//harness/graph:grids",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "operator_graph",
    deps = [
        ":build",
        ":export",
        ":quantize",
        "//harness/graph:origins",
    ],
)

py_module(
    name = "program_file",
    deps = [
        "//harness:errors",
        "//harness/patches:private",
    ],
)

py_module(
    name = "fed_back",
    deps = [
        ":build",
        ":reference",
        "//harness/patches:private",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "script_lines",
    deps = [
        ":export",
        "//harness:flow",
        "//harness:result",
        "//harness/graph:op",
        "//harness/patches:hooks",
    ],
)

py_module(
    name = "metric",
    deps = [
        ":build",
        ":reference",
        "//harness:errors",
        "//harness/patches:private",
        "//harness/verdict:fidelity",
    ],
)
