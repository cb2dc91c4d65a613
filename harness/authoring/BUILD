load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "authoring")

py_module(
    name = "families",
    deps = [
        ":variations",
        "//harness:case",
        "//harness:tier",
    ],
)

py_unit_test(
    name = "families_test",
    deps = ["//harness"],
)

py_module(name = "tensors")

py_module(
    name = "drawing",
    deps = [":tensors"],
)

py_module(
    name = "variations",
    deps = [
        ":tensors",
        "//harness:case",
        "//harness/patches:private",
    ],
)

py_module(
    name = "case_file",
    deps = [
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:shortcut",
        "//harness/patches:private",
    ],
)

py_module(
    name = "input_files",
    deps = ["//harness:errors"],
)

py_module(
    name = "saved_program",
    deps = [
        ":case_file",
        "//harness:case",
        "//harness:errors",
        "//harness/patches:private",
    ],
)

py_module(
    name = "forms",
    deps = [
        ":tensors",
        ":variations",
        "//harness:case",
        "//harness:errors",
    ],
)
