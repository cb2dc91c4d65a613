load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "driver")

py_module(
    name = "catalog",
    deps = [
        ":devices",
        "//backends:init",
        "//backends/portable",
        "//harness",
        "//suites:init",
    ],
)

py_module(
    name = "execution",
    deps = [
        ":heartbeat",
        ":history",
        ":reports",
        ":resuming",
        ":slow_lowering",
        ":stored",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "gates",
    deps = [
        ":catalog",
        "//harness",
    ],
)

py_module(
    name = "stored",
    deps = [
        ":fingerprint",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "fingerprint",
    deps = [
        ":catalog",
        "//harness",
    ],
)

py_module(
    name = "reports",
    deps = [
        ":signals",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "resuming",
    deps = [
        ":fingerprint",
        ":stored",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "services",
    deps = [
        ":slow_lowering",
        "//harness",
    ],
)

py_module(name = "signals")

py_unit_test(
    name = "fingerprint_test",
    deps = [
        ":catalog",
        ":fingerprint",
        "//harness",
    ],
)

py_unit_test(
    name = "reports_test",
    deps = [
        ":reports",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "history",
    deps = [
        ":catalog",
        ":stored",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "suites",
    deps = [
        ":catalog",
        ":folders",
        ":nearby",
        "//harness",
    ],
)

py_module(
    name = "rerun",
    deps = ["//harness"],
)

py_module(
    name = "recorded",
    deps = [
        ":catalog",
        ":rerun",
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "flow_states",
    deps = ["//harness"],
)

py_module(
    name = "folders",
    deps = ["//harness"],
)

py_module(
    name = "heartbeat",
    deps = [
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "devices",
    deps = ["//harness"],
)

py_module(
    name = "slow_lowering",
    deps = ["//harness"],
)

py_unit_test(
    name = "slow_lowering_test",
    size = "small",
    deps = [
        ":slow_lowering",
        "//harness",
    ],
)

py_module(
    name = "nearby",
    deps = [
        "//harness",
        "//reporting",
    ],
)

py_module(
    name = "untested",
    deps = ["//harness"],
)

py_unit_test(
    name = "untested_test",
    deps = [
        ":untested",
        "//harness",
    ],
)
