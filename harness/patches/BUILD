load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "patches")

py_module(
    name = "common",
    deps = [
        ":decompositions",
        ":graph_code",
        "//harness:shortcut",
    ],
)

py_unit_test(
    name = "common_test",
    deps = ["//harness"],
)

py_module(
    name = "decompositions",
    deps = [
        ":private",
        ":registrations",
    ],
)

py_module(
    name = "graph_code",
    deps = [
        ":private",
        "//harness:shortcut",
    ],
)

py_module(
    name = "registrations",
    deps = [
        ":private",
        "//harness:shortcut",
    ],
)

py_module(
    name = "poisoning",
    deps = [
        ":private",
        ":program_copy",
        "//harness:files",
    ],
)

py_unit_test(
    name = "poisoning_test",
    data = ["//tools/example_runner"],
    sample = "not is_unchanged",
    deps = ["//harness"],
)

py_module(
    name = "hooks",
    deps = [":private"],
)

py_module(
    name = "private",
    deps = [
        "//harness:errors",
        "//harness:machine",
    ],
)

py_unit_test(
    name = "private_test",
    deps = ["//harness"],
)

py_module(
    name = "opening",
    deps = [":program_copy"],
)

py_module(
    name = "program_copy",
    deps = [
        ":private",
        "//harness:files",
    ],
)
