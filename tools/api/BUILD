load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "api")

py_module(
    name = "checking",
    deps = [
        "//harness",
        "//reporting",
        "//tools/driver:catalog",
        "//tools/driver:services",
    ],
)

py_unit_test(
    name = "api_test",
    size = "large",
    sample = "not (stock_has_a_process or the_fixture_passes)",
    deps = [
        ":checking",
        "//backends/coreml",
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//tools:pytest_plugin",
        "//tools/cli:app",
    ],
)

py_module(
    name = "pytest_runner",
    deps = [
        ":checking",
        "//harness",
        "//reporting",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:reports",
        "//tools/driver:stored",
    ],
)

py_module(
    name = "guarding",
    visibility = [
        "//harness/faults:__pkg__",
        "//harness/pipeline:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//harness",
        "//tools/driver:catalog",
    ],
)
