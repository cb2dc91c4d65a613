load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "graph")

py_module(name = "cuts")

py_module(name = "names")

py_module(
    name = "op",
    deps = [":names"],
)

py_module(name = "origins")
