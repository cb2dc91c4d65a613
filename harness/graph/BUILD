load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "graph")

py_module(
    name = "cuts",
    deps = [":names"],
)

py_module(
    name = "names",
    deps = ["//harness/patches:private"],
)

py_module(
    name = "op",
    deps = [
        ":names",
        "//harness/patches:private",
    ],
)

py_module(
    name = "origins",
    deps = [":names"],
)

py_unit_test(
    name = "names_test",
    deps = ["//harness"],
)

py_unit_test(
    name = "op_test",
    deps = ["//harness"],
)

py_module(
    name = "grids",
    deps = [
        ":names",
        ":op",
    ],
)

py_module(
    name = "delegation",
    deps = [":names"],
)

py_unit_test(
    name = "delegation_test",
    deps = [":delegation"],
)
