load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

_BUILT_IN = [
    "//backends/portable",
    "//backends/xnnpack",
    "//harness",
    "//suites/generated",
    "//suites/operators",
    "//suites/patterns",
]

py_package(name = "cli")

py_module(
    name = "app",
    deps = [
        "//harness",
        "//reporting",
        "//tools/api:checking",
        "//tools/api:guarding",
        "//tools/cli/commands:baseline",
        "//tools/cli/commands:check",
        "//tools/cli/commands:compare",
        "//tools/cli/commands:coverage",
        "//tools/cli/commands:diff",
        "//tools/cli/commands:fix",
        "//tools/cli/commands:flows",
        "//tools/cli/commands:fuzz",
        "//tools/cli/commands:list_cases",
        "//tools/cli/commands:llm",
        "//tools/cli/commands:processors",
        "//tools/cli/commands:profile",
        "//tools/cli/commands:reduce",
        "//tools/cli/commands:replay",
        "//tools/cli/commands:report",
        "//tools/cli/commands:run",
        "//tools/cli/commands:triage",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:heartbeat",
        "//tools/driver:signals",
    ],
)

py_module(
    name = "flags",
    deps = [
        ":parsing",
        "//harness",
        "//tools/driver:catalog",
        "//tools/driver:devices",
        "//tools/driver:flow_states",
        "//tools/driver:suites",
    ],
)

py_module(
    name = "one_case",
    deps = [
        ":flags",
        ":user_files",
        "//harness",
        "//reporting",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "suite_runner",
    visibility = ["//visibility:public"],
    deps = [
        ":app",
        "//harness",
        "//tools/cli/commands:run",
    ],
)

py_unit_test(
    name = "suite_runner_test",
    deps = [":suite_runner"] + _BUILT_IN,
)

exports_files([
    "app.py",
    "suite_runner.py",
    "support_site.py",
])

py_module(
    name = "__main__",
    deps = [":app"],
)

py_module(
    name = "parsing",
    deps = ["//harness"],
)

py_module(
    name = "user_files",
    deps = [
        "//harness",
        "//reporting",
        "//tools/driver:catalog",
        "//tools/driver:flow_states",
    ],
)

py_module(
    name = "failed",
    deps = [
        "//harness",
        "//reporting",
        "//tools/driver:execution",
        "//tools/driver:history",
    ],
)

py_module(
    name = "parts",
    deps = [
        ":flags",
        "//harness",
        "//tools/driver:catalog",
        "//tools/driver:gates",
        "//tools/driver:history",
        "//tools/driver:nearby",
        "//tools/driver:suites",
    ],
)

py_module(
    name = "covering",
    deps = [
        ":flags",
        "//harness",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "fuzz_report",
    deps = [
        "//harness",
        "//reporting",
        "//tools/driver:execution",
        "//tools/driver:rerun",
    ],
)

py_unit_test(
    name = "app_test",
    deps = [":app"],
)

py_module(
    name = "support_site",
    visibility = [
        "//reporting/formats:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [
        ":app",
        "//harness",
        "//reporting",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:recorded",
    ],
)
