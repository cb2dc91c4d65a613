load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "driver")

py_module(
    name = "catalog",
    deps = [
        "//backends:init",
        "//harness",
        "//suites:init",
    ],
)

py_module(
    name = "execution",
    deps = [
        ":stored",
        "//harness",
        "//reporting",
        "//tools/cli:flags",
    ],
)

py_module(
    name = "gates",
    deps = [
        ":catalog",
        "//harness",
        "//tools/cli:flags",
    ],
)

py_module(
    name = "stored",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
    ],
)
