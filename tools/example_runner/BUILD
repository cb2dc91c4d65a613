load("//tools/starlark:defs.bzl", "py_unit_test", "runner_sample")
load("//tools/starlark:python.bzl", "sources")
load("//tools/starlark:rules.bzl", "filegroup")
load("//tools/starlark:runner.bzl", "runner_binary")

exports_files(["adb_run"])

sources()

_SOURCES = glob([
    "*.cc",
    "*.h",
])

# What --processor builds a runner from.
filegroup(
    name = "build_inputs",
    srcs = _SOURCES + glob([
        "*.cmake",
        "stand_ins/*.cc",
    ]) + [
        "CMakeLists.txt",
        "//tools/setup:conda_install",
    ],
    visibility = ["//visibility:public"],
)

runner_binary(
    name = "example_runner",
    srcs = _SOURCES,
)

py_unit_test(
    name = "example_runner_test",
    data = [":example_runner"],
)

py_unit_test(
    name = "portability_test",
    data = [":build_inputs"],
    sample = "least",
    deps = [
        "//harness",
        "@etconform_arm64//:overlay",
        "@etconform_build_tools//:overlay",
    ],
)

[
    runner_sample(
        name = flow + "_test",
        cases = "add|conv2d|linear|cumsum",
        flow = flow,
        suite = "operators",
    )
    for flow in ("openvino", "qnn", "xnnpack")
]
