load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "cost")

py_module(
    name = "anatomy",
    visibility = ["//visibility:public"],
)

py_module(
    name = "arithmetic",
    deps = [
        "//harness/graph:names",
        "//harness/graph:op",
        "//harness/patches:private",
    ],
)

py_module(
    name = "copies",
    deps = ["//harness/verdict:expected"],
)

py_module(
    name = "left_out",
    deps = [
        ":anatomy",
        "//harness:units",
        "//harness/faults:masking",
        "//harness/graph:names",
    ],
)

py_module(
    name = "measuring",
    deps = [
        ":anatomy",
        ":arithmetic",
        ":left_out",
        ":operations",
        ":planned_memory",
        ":weights",
        "//harness:costs",
        "//harness:result",
        "//harness:stats",
        "//harness/faults:masking",
        "//harness/graph:names",
        "//harness/stages:build",
        "//harness/stages:lower",
    ],
)

py_module(
    name = "operations",
    deps = [
        ":anatomy",
        ":arithmetic",
        "//harness/graph:names",
        "//harness/graph:op",
        "//harness/graph:origins",
        "//harness/patches:private",
        "//harness/stages:lower",
    ],
)

py_module(
    name = "planned_memory",
    deps = [
        ":anatomy",
        ":arithmetic",
        ":operations",
        "//harness:units",
        "//harness/patches:private",
        "//harness/stages:lower",
        "//harness/stages:program_file",
    ],
)

py_module(
    name = "weights",
    deps = [
        ":anatomy",
        ":copies",
        ":operations",
        "//harness:units",
        "//harness/graph:op",
        "//harness/stages:lower",
        "//harness/stages:program_file",
    ],
)
