load("//tools/starlark:defs.bzl", "py_unit_test")
load("//tools/starlark:python.bzl", "sources")
load("//tools/starlark:runner.bzl", "runner_binary")

sources()

runner_binary(
    name = "example_runner",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
)

py_unit_test(
    name = "example_runner_test",
    data = [
        "adb_run",
        ":example_runner",
    ],
    deps = ["//harness"],
)
