load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "faults")

py_module(
    name = "fault",
    deps = [
        "//harness:result",
        "//harness/graph:op",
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
        "//harness:flow",
        "//harness/graph:op",
    ],
)

py_module(name = "kept_in_float")
