load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "processors", deps = ["//harness:cpu", "//harness:errors", "//harness:machine", ])
