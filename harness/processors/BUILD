load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "processors")

py_module(
    name = "known",
    deps = [
        "//harness:cpu",
        "//harness:errors",
        "//harness:machine",
    ],
)

py_module(
    name = "placing",
    deps = [
        ":known",
        ":releases",
        ":toolchain",
        "//harness:cpu",
        "//harness:errors",
        "//harness:executor",
        "//harness:flow",
        "//harness:runtimes",
        "//harness/executors:cpp_runner",
        "//harness/executors:served",
    ],
)

py_module(
    name = "toolchain",
    deps = [
        ":installing",
        ":packages",
        "//harness:errors",
        "//harness:flow",
        "//harness:machine",
    ],
)

py_unit_test(
    name = "toolchain_test",
    size = "small",
    deps = [
        ":installing",
        ":packages",
        ":toolchain",
        "//harness:errors",
        "//harness:machine",
    ],
)

py_module(
    name = "packages",
    deps = [
        "//harness:errors",
        "//harness:machine",
    ],
)

py_module(
    name = "installing",
    deps = ["//harness:errors"],
)

py_module(
    name = "releases",
    deps = [
        ":installing",
        "//harness:errors",
    ],
)
