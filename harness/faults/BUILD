load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "faults")

py_module(
    name = "fault",
    deps = [
        ":off_by",
        "//harness:result",
        "//harness/graph:op",
        "//harness/processors:known",
    ],
)

py_module(
    name = "catalogue",
    deps = [
        ":fault",
        "//harness:errors",
        "//harness:machine",
    ],
)

py_module(
    name = "choices",
    deps = [
        ":catalogue",
        ":fault",
        "//harness:errors",
        "//harness/graph:op",
    ],
)

py_module(
    name = "masking",
    deps = [
        ":choices",
        "//harness:errors",
        "//harness:flow",
        "//harness/graph:op",
        "//harness/graph:origins",
        "//harness/patches:hooks",
        "//harness/patches:private",
    ],
)

py_module(
    name = "kept_in_float",
    deps = [
        ":choices",
        "//harness:flow",
        "//harness/graph:op",
        "//harness/patches:private",
    ],
)

py_unit_test(
    name = "masking_test",
    sample = "not (a_cut_copy or only_one_method)",
    deps = [
        "//backends/xnnpack",
        "//harness",
        "//tools/api:guarding",
    ],
)

py_module(
    name = "off_by",
    deps = ["//harness/graph:op"],
)

py_module(
    name = "amounts",
    deps = ["//harness/graph:op"],
)

py_module(
    name = "guard",
    deps = [
        ":choices",
        ":kept_in_float",
        "//harness:flow",
    ],
)
