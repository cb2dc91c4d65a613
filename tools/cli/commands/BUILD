load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "commands")

py_module(
    name = "check",
    deps = [
        "//harness",
        "//tools/cli:failed",
        "//tools/cli:flags",
        "//tools/cli:user_files",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:rerun",
    ],
)

py_module(
    name = "compare",
    deps = [
        "//devtools_compare",
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:one_case",
        "//tools/cli:parsing",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "diff",
    deps = [
        "//reporting",
        "//tools/driver:execution",
        "//tools/driver:stored",
    ],
)

py_module(
    name = "flows",
    deps = [
        "//reporting",
        "//tools/cli:flags",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:flow_states",
    ],
)

py_module(
    name = "fuzz",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:fuzz_report",
        "//tools/cli:parsing",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:gates",
        "//tools/driver:rerun",
    ],
)

py_module(
    name = "list_cases",
    deps = [
        ":run",
        "//harness",
        "//tools/cli:flags",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "reduce",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:one_case",
        "//tools/cli:parsing",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "replay",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:gates",
        "//tools/driver:rerun",
        "//tools/driver:stored",
    ],
)

py_module(
    name = "report",
    deps = [
        "//reporting",
        "//tools/driver:execution",
        "//tools/driver:recorded",
        "//tools/driver:stored",
    ],
)

py_module(
    name = "run",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:covering",
        "//tools/cli:failed",
        "//tools/cli:flags",
        "//tools/cli:parts",
        "//tools/cli:user_files",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:gates",
        "//tools/driver:history",
        "//tools/driver:rerun",
        "//tools/driver:suites",
        "//tools/driver:untested",
    ],
)

py_module(
    name = "llm",
    deps = [
        "//harness",
        "//language_models",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:user_files",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:rerun",
    ],
)

py_module(
    name = "processors",
    deps = [
        "//harness",
        "//reporting",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "fix",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:one_case",
        "//tools/cli:parsing",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "triage",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:parsing",
        "//tools/cli:user_files",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:nearby",
        "//tools/driver:stored",
        "//tools/driver:suites",
    ],
)

py_module(
    name = "baseline",
    deps = [
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:gates",
        "//tools/driver:nearby",
        "//tools/driver:stored",
        "//tools/driver:suites",
    ],
)

py_module(
    name = "coverage",
    deps = [
        "//harness",
        "//reporting",
        "//tools/driver:execution",
        "//tools/driver:stored",
    ],
)

py_module(
    name = "profile",
    deps = [
        "//devtools_compare",
        "//harness",
        "//reporting",
        "//tools/cli:flags",
        "//tools/cli:one_case",
        "//tools/cli:user_files",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)
