load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "benchmarks")

py_module(
    name = "faults",
    deps = ["//harness"],
)

py_module(
    name = "identity",
    deps = [
        "//harness",
        "//tools:catalog",
        "//tools:cli",
        "//tools:execution",
    ],
)

py_module(name = "measure")

py_module(
    name = "memory",
    deps = [":measure"],
)

py_module(name = "peer_cases")

py_module(
    name = "planted_faults",
    deps = [
        ":faults",
        "//harness",
        "//tools:catalog",
        "//tools:cli",
        "//tools:execution",
    ],
)

py_module(
    name = "speed",
    deps = [
        ":measure",
        ":peer_cases",
        "//harness",
    ],
)
