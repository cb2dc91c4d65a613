load("//tools/starlark:defs.bzl", "py_command", "py_module", "py_package", "py_unit_test")
load("//tools/starlark:rules.bzl", "test_suite")

exports_files(["suite_runner.py"])

py_package(
    name = "tools",
    subpackages = False,
)

py_command(
    name = "etconform",
    main = "cli.py",
    deps = [
        ":cli",
        ":tools",
    ],
)

py_unit_test(
    name = "bazel_test",
    size = "small",
    data = [
        "bazel",
        "//:.bazelversion",
        "//tools/setup:conda_install",
    ],
)

py_unit_test(
    name = "layering_test",
    size = "small",
    data = ["//:sources"],
)

py_module(
    name = "catalog",
    deps = [
        "//backends:init",
        "//harness",
        "//suites:init",
    ],
)

py_module(
    name = "cli",
    deps = [
        ":api",  # A plugin may write `from etconform import Flow`.
        ":execution",
        "//harness",
        "//reporting",
        "//tools/commands:check",
        "//tools/commands:compare",
        "//tools/commands:diff",
        "//tools/commands:flows",
        "//tools/commands:fuzz",
        "//tools/commands:list_cases",
        "//tools/commands:reduce",
        "//tools/commands:replay",
        "//tools/commands:report",
        "//tools/commands:run",
    ],
)

py_module(
    name = "execution",
    deps = [
        ":flags",
        ":stored",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "flags",
    deps = [
        ":catalog",
        "//harness",
    ],
)

py_module(
    name = "gates",
    deps = [
        ":catalog",
        ":flags",
        "//harness",
    ],
)

py_module(
    name = "suite_runner",
    visibility = ["//visibility:public"],
    deps = [
        ":cli",
        ":execution",
        "//tools/commands:run",
    ],
)

_BUILT_IN = [
    "//backends/portable",
    "//backends/xnnpack",
    "//harness",
    "//suites/generated",
    "//suites/operators",
    "//suites/patterns",
]

py_unit_test(
    name = "cli_test",
    size = "large",
    deps = [":cli"] + _BUILT_IN,
)

# Too long for `//...`.
test_suite(
    name = "long_tests",
    tags = ["manual"],
    tests = [
        ":buried_faults_test",
        ":fuzz_test",
        ":listed_faults_test",
        "//tools/benchmarks:identity_sample",
    ],
)

py_unit_test(
    name = "buried_faults_test",
    size = "large",
    tags = ["manual"],
    deps = [":cli"] + _BUILT_IN,
)

py_unit_test(
    name = "fuzz_test",
    size = "large",
    tags = ["manual"],
    deps = [":cli"] + _BUILT_IN,
)

py_unit_test(
    name = "reduce_test",
    size = "large",
    deps = [":cli"] + _BUILT_IN,
)

py_unit_test(
    name = "suite_runner_test",
    deps = [":suite_runner"] + _BUILT_IN,
)

py_unit_test(
    name = "listed_faults_test",
    size = "large",
    data = [
        "//backends/portable:README.md",
        "//backends/xnnpack:README.md",
    ],
    tags = ["manual"],
    deps = [":cli"] + _BUILT_IN,
)

py_unit_test(
    name = "compare_test",
    size = "large",
    data = ["//tools/example_runner"],
    deps = [":cli"] + _BUILT_IN,
)

py_unit_test(
    name = "replay_test",
    size = "large",
    data = [
        "//tools/example_runner",
        "//tools/example_runner:adb_run",
    ] + glob(["testdata/**"]),
    deps = [
        ":cli",
        "//backends/coreml",
    ] + _BUILT_IN,
)

py_module(
    name = "one_case",
    deps = [
        ":catalog",
        ":execution",
        ":flags",
        "//harness",
    ],
)

py_unit_test(
    name = "api_test",
    size = "large",
    deps = [
        ":api",
        ":cli",
        ":pytest_plugin",
        "//backends/coreml",
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
    ],
)

py_unit_test(
    name = "results_test",
    size = "large",
    deps = [":cli"] + _BUILT_IN,
)

py_unit_test(
    name = "recipes_test",
    size = "large",
    deps = [
        ":catalog",
        ":cli",
        "//backends/recipes",
        "//suites/recipes",
    ] + _BUILT_IN,
)

py_module(
    name = "api",
    deps = [
        ":catalog",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "pytest_plugin",
    deps = [":pytest_runner"],
)

py_module(
    name = "pytest_runner",
    deps = [
        ":api",
        ":catalog",
        ":execution",
        ":stored",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "stored",
    deps = [
        ":flags",
        "//harness",
        "//reporting",
    ],
)
