load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "patches")

py_module(
    name = "common",
    deps = [
        ":decompositions",
        ":graph_code",
        "//harness:shortcut",
    ],
)

py_unit_test(
    name = "common_test",
    deps = ["//harness"],
)

py_module(
    name = "decompositions",
    deps = [":registrations"],
)

py_module(
    name = "graph_code",
    deps = ["//harness:shortcut"],
)

py_module(
    name = "registrations",
    deps = ["//harness:shortcut"],
)
