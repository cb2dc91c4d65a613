load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

_PAGE = glob([
    "page/*.css",
    "page/*.html",
    "page/*.js",
])

py_package(
    name = "formats",
    data = _PAGE,
)

py_module(
    name = "console",
    deps = [
        ":model_summary",
        "//harness:result",
        "//harness:stats",
        "//reporting:files",
        "//reporting:report",
        "//reporting/analysis:disagreements",
        "//reporting/analysis:findings",
        "//reporting/analysis:model_table",
    ],
)

py_module(
    name = "html_report",
    deps = [
        ":pages",
        "//harness:result",
        "//reporting:report",
        "//reporting/analysis:disagreements",
        "//reporting/analysis:findings",
        "//reporting/analysis:model_table",
        "//reporting/analysis:priorities",
        "//reporting/analysis:summary",
        "//reporting/analysis:support",
        "//reporting/results:merging",
    ],
)

py_unit_test(
    name = "html_report_test",
    deps = [
        ":html_report",
        "//harness",
        "//harness:result",
        "//reporting",
        "//reporting/results:merging",
        "//reporting/results:runs",
        "//tools/benchmarks:browser",
    ],
)

py_module(
    name = "junit",
    deps = [
        ":console",
        "//harness:result",
        "//reporting:files",
        "//reporting:report",
    ],
)

py_module(
    name = "markdown",
    deps = [
        "//reporting:report",
        "//reporting/analysis:disagreements",
        "//reporting/analysis:findings",
        "//reporting/analysis:model_table",
        "//reporting/analysis:priorities",
        "//reporting/analysis:summary",
        "//reporting/analysis:support",
        "//reporting/results:merging",
    ],
)

py_unit_test(
    name = "markdown_test",
    deps = [
        ":markdown",
        "//harness",
        "//harness:result",
        "//reporting",
        "//reporting/results:merging",
        "//reporting/results:runs",
        "@etconform_browser//:overlay",
    ],
)

py_module(
    name = "operator_page",
    deps = [
        ":operator_table",
        ":pages",
        "//reporting:files",
    ],
)

py_module(
    name = "pages",
    data = _PAGE,
    deps = ["//reporting:report"],
)

py_module(
    name = "operator_table",
    deps = [
        "//harness:result",
        "//reporting:files",
        "//reporting:report",
        "//reporting/results:csv_report",
    ],
)

py_unit_test(
    name = "reports_test",
    deps = [
        ":console",
        ":junit",
        "//harness",
        "//harness:result",
        "//reporting/results:csv_report",
        "//reporting/results:jsonl",
    ],
)

py_module(
    name = "model_summary",
    deps = [
        "//harness:result",
        "//harness:stats",
        "//harness:units",
        "//reporting:report",
        "//reporting/analysis:choices",
    ],
)

py_unit_test(
    name = "model_summary_test",
    deps = [
        ":model_summary",
        "//harness:result",
        "//harness:stats",
    ],
)

py_module(
    name = "language",
    deps = [
        ":console",
        ":pages",
        "//harness:result",
        "//harness:stats",
        "//reporting:report",
    ],
)

py_unit_test(
    name = "language_test",
    deps = [
        ":console",
        ":language",
        "//harness:result",
        "//harness:stats",
        "//tools/benchmarks:browser",
    ],
)

py_unit_test(
    name = "operator_page_test",
    deps = [
        ":operator_page",
        ":operator_table",
        "//devtools_compare",
        "//harness",
        "//reporting",
        "//tools/benchmarks:browser",
    ],
)

py_module(
    name = "choices_page",
    deps = [
        ":model_summary",
        ":pages",
        "//harness:result",
        "//reporting:files",
        "//reporting:report",
        "//reporting/analysis:choices",
    ],
)

py_module(
    name = "profile",
    deps = [
        ":pages",
        "//harness:units",
        "//harness/cost:anatomy",
        "//reporting:files",
        "//reporting:report",
    ],
)

py_unit_test(
    name = "shipped_test",
    deps = [
        "//backends",
        "//harness",
        "//reporting",
        "//suites",
        "//tools/benchmarks:browser",
        "//tools/cli:support_site",
        "//tools/driver",
    ],
)

py_module(
    name = "site",
    deps = [
        ":html_report",
        ":pages",
        "//reporting/analysis:support",
        "//reporting/results:merging",
    ],
)
