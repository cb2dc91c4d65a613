load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "workers")

py_module(
    name = "isolation",
    deps = [
        ":child",
        ":descendants",
        ":pickling",
        ":reach",
    ],
)

py_module(name = "memory")

py_module(
    name = "child",
    deps = [
        ":descendants",
        ":reach",
        "//harness:errors",
        "//harness:machine",
    ],
)

py_module(
    name = "pickling",
    deps = ["//harness:errors"],
)

py_module(
    name = "pool",
    deps = [
        ":isolation",
        ":quiet",
        ":spares",
        "//harness:settings",
    ],
)

py_module(name = "descendants")

py_module(
    name = "assignments",
    deps = [":pickling"],
)

py_module(name = "quiet")

py_unit_test(
    name = "quiet_test",
    deps = [
        ":pool",
        ":quiet",
        "//harness:settings",
    ],
)

py_module(
    name = "spares",
    deps = [
        ":descendants",
        ":isolation",
        ":pickling",
        ":quiet",
        "//harness:settings",
    ],
)

py_module(
    name = "reach",
    deps = ["//harness:errors"],
)
