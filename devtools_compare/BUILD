load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "devtools_compare")

py_unit_test(
    name = "events_test",
    deps = [
        ":coreml",
        ":events",
        "//harness",
    ],
)

py_unit_test(
    name = "locate_test",
    size = "large",
    deps = [
        ":comparison",
        ":devtools_compare",
        ":locate",
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "comparison",
    deps = ["//harness"],
)

py_module(name = "coreml")

py_module(
    name = "events",
    deps = [
        ":coreml",
        ":xnnpack",
        "//harness",
    ],
)

py_module(
    name = "job",
    deps = [
        ":comparison",
        ":flow_run",
        ":judging",
        ":search",
        ":table",
        "//harness",
    ],
)

py_module(
    name = "judging",
    deps = ["//harness"],
)

py_module(
    name = "locate",
    deps = [
        ":comparison",
        ":job",
        "//harness",
    ],
)

py_module(
    name = "search",
    deps = [
        ":experiments",
        ":judging",
        "//harness",
    ],
)

py_module(
    name = "table",
    deps = [
        ":comparison",
        ":events",
        ":tracing",
        "//harness",
    ],
)

py_module(
    name = "tracing",
    deps = [
        ":etdump",
        ":events",
        ":xnnpack",
        "//harness",
    ],
)

py_module(
    name = "flow_run",
    deps = [
        ":experiments",
        ":tracing",
        "//harness",
    ],
)

py_module(
    name = "etdump",
    deps = ["//harness"],
)

py_unit_test(
    name = "tracing_test",
    deps = [
        ":events",
        ":tracing",
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "experiments",
    deps = ["//harness"],
)

py_module(
    name = "xnnpack",
    deps = ["//harness"],
)

py_unit_test(
    name = "xnnpack_test",
    deps = [":xnnpack"],
)
