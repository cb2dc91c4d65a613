load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "analysis")

py_module(
    name = "findings",
    deps = [
        "//harness:result",
        "//reporting:report",
    ],
)

py_module(
    name = "support",
    deps = [
        ":conditions",
        "//harness:result",
    ],
)

py_unit_test(
    name = "support_test",
    deps = [
        ":support",
        "//harness",
        "//harness:result",
        "//reporting",
    ],
)

py_module(
    name = "changes",
    deps = [
        "//harness:costs",
        "//harness:result",
        "//harness:stats",
        "//harness/baselines:baseline",
        "//reporting:report",
        "//reporting/results:csv_reader",
        "//reporting/results:merging",
    ],
)

py_unit_test(
    name = "changes_test",
    deps = [
        ":changes",
        "//harness",
        "//harness:result",
        "//reporting",
        "//reporting/results:csv_reader",
        "//reporting/results:csv_report",
        "//reporting/results:merging",
        "//reporting/results:runs",
    ],
)

py_module(
    name = "summary",
    deps = [
        ":support",
        "//harness:result",
        "//reporting/results:merging",
    ],
)

py_module(
    name = "model_table",
    deps = [
        "//harness:cpu",
        "//harness:result",
    ],
)

py_module(
    name = "disagreements",
    deps = [
        "//harness:cpu",
        "//harness:result",
        "//reporting:report",
    ],
)

py_module(
    name = "coverage",
    deps = ["//harness:result"],
)

py_module(
    name = "conditions",
    deps = ["//harness:result"],
)

py_module(
    name = "priorities",
    deps = [
        ":support",
        "//harness:result",
    ],
)

py_module(
    name = "choices",
    deps = [
        "//harness:result",
        "//harness:stats",
        "//harness:units",
    ],
)

py_unit_test(
    name = "choices_test",
    deps = [
        ":choices",
        "//harness:result",
        "//harness:stats",
    ],
)
