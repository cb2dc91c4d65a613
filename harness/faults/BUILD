load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "faults")

py_module(
    name = "fault",
    deps = [
        ":op",
        "//harness:result",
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
        ":op",
        "//harness:errors",
    ],
)

py_module(
    name = "explaining",
    deps = [
        ":fault",
        "//harness:failure",
        "//harness:result",
    ],
)

py_module(
    name = "masking",
    deps = [
        ":choices",
        ":op",
        "//harness:flow",
    ],
)

py_module(name = "names")

py_module(
    name = "op",
    deps = [":names"],
)

py_module(name = "sparing")
