load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "baselines")

py_module(
    name = "baseline",
    deps = [
        ":braces",
        "//harness:cpu",
        "//harness:errors",
        "//harness:result",
        "//harness:tier",
    ],
)

py_unit_test(
    name = "baseline_test",
    deps = ["//harness"],
)

py_module(
    name = "gate",
    deps = [
        ":baseline",
        ":comments",
        "//harness:cpu",
        "//harness:errors",
        "//harness:result",
        "//harness:tier",
    ],
)

py_unit_test(
    name = "gate_test",
    deps = ["//harness"],
)

py_module(name = "braces")

py_unit_test(
    name = "braces_test",
    deps = ["//harness"],
)

py_unit_test(
    name = "updating_test",
    deps = [
        "//backends",
        "//harness",
    ],
)

py_module(
    name = "comments",
    deps = [
        ":baseline",
        ":braces",
    ],
)
