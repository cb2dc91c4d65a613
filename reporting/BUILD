load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(
    name = "reporting",
)

py_module(
    name = "report",
    deps = ["//harness:result"],
)

py_module(
    name = "files",
    deps = ["//harness:files"],
)

py_unit_test(
    name = "files_test",
    deps = [
        ":files",
        ":report",
        "//harness:result",
        "//reporting/formats:console",
        "//reporting/formats:junit",
        "//reporting/formats:operator_page",
        "//reporting/formats:operator_table",
        "//reporting/results:csv_report",
        "//reporting/results:jsonl",
        "//reporting/results:reading",
    ],
)
