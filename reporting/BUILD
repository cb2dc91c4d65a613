load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

_PAGE = glob(["page/page.*"])

py_package(
    name = "reporting",
    data = _PAGE,
)

py_module(
    name = "console",
    deps = [
        ":findings",
        ":model_table",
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

py_unit_test(
    name = "stored_test",
    data = glob(["testdata/*"]),
    deps = [
        ":reporting",
        "//harness",
    ],
)

py_unit_test(
    name = "changes_test",
    deps = [
        ":reporting",
        "//harness",
    ],
)

py_unit_test(
    name = "support_test",
    deps = [
        ":reporting",
        "//harness",
    ],
)

py_unit_test(
    name = "markdown_test",
    deps = [
        ":reporting",
        "//harness",
        "@etconform_browser//:overlay",
    ],
)

py_unit_test(
    name = "html_report_test",
    deps = [
        ":reporting",
        "//harness",
        "//tools/benchmarks:browser",
    ],
)

py_module(
    name = "changes",
    deps = [
        ":merging",
        ":report",
        "//harness:result",
    ],
)

py_module(
    name = "csv_reader",
    deps = [
        ":csv_report",
        ":report",
        ":runs",
        "//harness:result",
    ],
)

py_module(
    name = "html_report",
    data = _PAGE,
    deps = [
        ":merging",
        ":model_table",
        ":report",
        ":summary",
        ":support",
        "//harness:result",
    ],
)

py_module(
    name = "markdown",
    deps = [
        ":findings",
        ":merging",
        ":model_table",
        ":report",
        ":summary",
        ":support",
    ],
)

py_module(
    name = "merging",
    deps = [
        ":runs",
        "//harness:result",
    ],
)

py_module(
    name = "model_table",
    deps = ["//harness:result"],
)

py_module(
    name = "reading",
    deps = [
        ":csv_reader",
        ":jsonl",
        ":runs",
        "//harness:result",
    ],
)

py_module(
    name = "runs",
    deps = ["//harness:result"],
)

py_module(
    name = "summary",
    deps = [
        ":merging",
        ":support",
        "//harness:result",
    ],
)

py_module(
    name = "support",
    deps = ["//harness:result"],
)
