load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "results")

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
    name = "csv_reader",
    deps = [
        ":csv_report",
        ":runs",
        "//harness:result",
        "//harness:stats",
        "//reporting:report",
    ],
)

py_module(
    name = "runs",
    deps = ["//harness:result"],
)

py_module(
    name = "merging",
    deps = [
        ":runs",
        "//harness:result",
    ],
)

py_module(
    name = "jsonl",
    deps = [
        "//harness:result",
        "//reporting:files",
        "//reporting:report",
    ],
)

py_module(
    name = "csv_report",
    deps = [
        "//harness:result",
        "//reporting:files",
        "//reporting:report",
    ],
)

py_unit_test(
    name = "stored_test",
    data = glob(["testdata/*"]),
    deps = [
        ":csv_report",
        ":jsonl",
        ":merging",
        ":reading",
        ":runs",
        "//harness",
        "//harness:result",
        "//reporting",
    ],
)

py_module(
    name = "slimming",
    deps = ["//harness:result"],
)
