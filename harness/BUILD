load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "harness")

py_module(
    name = "build",
    deps = [
        ":case",
        ":drawing",
        ":tensors",
    ],
)

py_module(
    name = "case",
    deps = [":tier"],
)

py_module(
    name = "drawing",
    deps = [":tensors"],
)

py_module(
    name = "families",
    deps = [
        ":case",
        ":tier",
        ":variations",
    ],
)

py_module(name = "tensors")

py_module(name = "tier")

py_module(
    name = "variations",
    deps = [
        ":case",
        ":tensors",
    ],
)
