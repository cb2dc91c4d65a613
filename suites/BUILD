load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "suites")

py_module(name = "axes")
