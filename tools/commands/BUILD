load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "commands")

py_module(
    name = "check",
    deps = [
        "//harness",
        "//tools:execution",
        "//tools:flags",
    ],
)

py_module(
    name = "flows",
    deps = [
        "//harness",
        "//reporting",
        "//tools:catalog",
        "//tools:execution",
        "//tools:flags",
    ],
)

py_module(
    name = "fuzz",
    deps = [
        "//harness",
        "//reporting",
        "//tools:catalog",
        "//tools:execution",
        "//tools:flags",
        "//tools:gates",
    ],
)

py_module(
    name = "reduce",
    deps = [
        "//harness",
        "//reporting",
        "//tools:execution",
        "//tools:flags",
        "//tools:one_case",
    ],
)

py_module(
    name = "list_cases",
    deps = [
        ":run",
        "//harness",
        "//tools:catalog",
        "//tools:execution",
        "//tools:flags",
    ],
)

py_module(
    name = "run",
    deps = [
        "//harness",
        "//tools:catalog",
        "//tools:execution",
        "//tools:flags",
        "//tools:gates",
    ],
)

py_module(
    name = "compare",
    deps = [
        "//devtools_compare",
        "//harness",
        "//reporting",
        "//tools:catalog",
        "//tools:execution",
        "//tools:flags",
        "//tools:one_case",
    ],
)

py_module(
    name = "replay",
    deps = [
        "//harness",
        "//tools:catalog",
        "//tools:execution",
        "//tools:flags",
        "//tools:gates",
    ],
)

py_module(
    name = "diff",
    deps = [
        "//reporting",
        "//tools:execution",
        "//tools:stored",
    ],
)

py_module(
    name = "report",
    deps = [
        "//reporting",
        "//tools:execution",
        "//tools:stored",
    ],
)
