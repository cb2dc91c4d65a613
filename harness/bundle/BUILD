load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "bundle")

py_module(
    name = "index",
    deps = [
        ":artifact",
        "//harness:errors",
        "//harness:limits",
        "//harness:result",
    ],
)

py_module(
    name = "artifact",
    deps = [
        ":early_networks",
        "//harness:data_files",
        "//harness:prepared",
        "//harness:requirements",
        "//harness:result",
        "//harness:stats",
        "//harness/dependencies:states",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "early_networks",
    deps = ["//harness:prepared"],
)
