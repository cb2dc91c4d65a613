load("//tools/starlark:defs.bzl", "py_package")

py_package(name = "backends")
