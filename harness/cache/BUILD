load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "cache")

py_module(
    name = "entries",
    deps = [
        ":folder",
        "//harness:case",
        "//harness:flow",
        "//harness:machine",
        "//harness:options",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness/dependencies:states",
        "//harness/dependencies:watch",
    ],
)

py_module(
    name = "folder",
    deps = [
        "//harness:errors",
        "//harness:prepared",
        "//harness/bundle:artifact",
    ],
)
