load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "baselines")

py_module(
    name = "baseline",
    visibility = [
        "//harness:__subpackages__",
        "//reporting:__subpackages__",
    ],
    deps = [
        ":braces",
        ":cost_lines",
        "//harness:costs",
        "//harness:cpu",
        "//harness:errors",
        "//harness:machine",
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
        ":standing",
        ":updating",
        "//harness:case",
        "//harness:costs",
        "//harness:cpu",
        "//harness:errors",
        "//harness:files",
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
        ":cost_lines",
    ],
)

py_module(
    name = "standing",
    deps = [
        ":baseline",
        "//harness:result",
    ],
)

py_module(
    name = "updating",
    deps = [
        ":baseline",
        ":standing",
    ],
)

py_unit_test(
    name = "standing_test",
    deps = ["//harness"],
)

py_module(
    name = "cost_lines",
    deps = [
        "//harness:costs",
        "//harness:stats",
    ],
)
