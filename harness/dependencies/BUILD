load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "dependencies")

py_module(name = "libraries")

py_module(name = "states")

py_module(
    name = "watch",
    deps = [
        ":libraries",
        ":scan",
        ":states",
    ],
)

py_module(
    name = "scan",
    deps = [":states"],
)
