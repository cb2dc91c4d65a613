load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "reporting")

py_module(
    name = "console",
    deps = [
        ":findings",
        ":report",
        "//harness:result",
    ],
)

py_module(
    name = "csv_report",
    deps = [
        ":report",
        "//harness:result",
    ],
)

py_module(
    name = "findings",
    deps = ["//harness:result"],
)

py_module(
    name = "jsonl",
    deps = [
        ":report",
        "//harness:result",
    ],
)

py_module(
    name = "junit",
    deps = [
        ":console",
        ":report",
        "//harness:result",
    ],
)

py_module(
    name = "report",
    deps = ["//harness:result"],
)

py_unit_test(
    name = "reports_test",
    deps = [
        ":console",
        ":csv_report",
        ":jsonl",
        ":junit",
        "//harness",
    ],
)

py_module(
    name = "operator_page",
    deps = [
        ":operator_table",
        ":report",
    ],
)

py_module(
    name = "operator_table",
    deps = [
        ":csv_report",
        ":report",
    ],
)
