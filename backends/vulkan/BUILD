load("//tools/starlark:defs.bzl", "backend_package", "py_unit_test")

backend_package(
    name = "vulkan",
    deps = [
        "//backends:lavapipe",
        "//harness",
    ],
)

py_unit_test(
    name = "flows_test",
    deps = [
        ":vulkan",
        "//harness",
    ],
)

py_unit_test(
    name = "allowances_test",
    deps = [
        ":vulkan",
        "//harness",
    ],
)

py_unit_test(
    name = "runtime_test",
    deps = [
        ":vulkan",
        "//backends:lavapipe",
        "//backends/portable",
        "//harness",
        "//suites:init",
        "//tools/driver",
    ],
)
