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
        "//harness",
    ],
)

py_module(
    name = "graph",
    deps = ["//harness"],
)

py_module(
    name = "job",
    deps = [
        ":comparison",
        ":flow_run",
        ":graph",
        ":judging",
        ":quantization",
        ":search",
        ":table",
        "//harness",
    ],
)

py_module(
    name = "judging",
    deps = [
        ":graph",
        "//harness",
    ],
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
    name = "probe",
    deps = [
        ":graph",
        "//harness",
    ],
)

py_module(
    name = "quantization",
    deps = [
        ":graph",
        ":judging",
        "//harness",
    ],
)

py_module(
    name = "search",
    deps = [
        ":graph",
        ":judging",
        ":probe",
        "//harness",
    ],
)

py_module(
    name = "table",
    deps = [
        ":comparison",
        ":events",
        ":graph",
        ":tracing",
        "//harness",
    ],
)

py_module(
    name = "tracing",
    deps = [
        ":etdump",
        ":events",
        ":graph",
        "//harness",
    ],
)

py_module(
    name = "flow_run",
    deps = [
        ":graph",
        ":probe",
        ":tracing",
        "//harness",
    ],
)

py_module(
    name = "etdump",
    deps = ["//harness"],
)
