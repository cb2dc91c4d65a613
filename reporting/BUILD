load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "reporting")

py_module(
    name = "console",
    deps = [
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
