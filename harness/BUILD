load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "harness")

py_module(
    name = "case",
    deps = [
        ":cpu",
        ":result",
        ":tier",
    ],
)

py_module(name = "tier")

py_module(name = "errors")

py_module(
    name = "executor",
    deps = [
        ":data_files",
        ":machine",
        ":result",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "flow",
    deps = [
        ":errors",
        ":executor",
        ":machine",
        ":shortcut",
        "//harness/verdict:precision",
    ],
)

py_module(name = "machine")

py_module(
    name = "result",
    visibility = [
        "//harness:__subpackages__",
        "//reporting:__subpackages__",
    ],
    deps = [":cpu"],
)

py_module(
    name = "settings",
    deps = [":cpu"],
)

py_module(name = "signature")

py_module(name = "shortcut")

py_unit_test(
    name = "machine_test",
    deps = ["//harness"],
)

py_unit_test(
    name = "signature_test",
    deps = ["//harness"],
)

py_module(
    name = "failure",
    deps = [":result"],
)

py_module(
    name = "prepared",
    deps = [
        ":requirements",
        ":result",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "requirements",
    deps = [
        ":result",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "limits",
    deps = [":errors"],
)

py_module(
    name = "plan",
    deps = [
        ":case",
        ":cpu",
        ":flow",
        ":limits",
        ":result",
        ":settings",
    ],
)

py_module(name = "data_files")

py_module(
    name = "cpu",
    visibility = ["//visibility:public"],
    deps = [":errors"],
)

py_module(
    name = "execute",
    deps = [
        ":executor",
        ":failure",
        ":prepared",
        ":requirements",
        ":result",
        ":signature",
        ":tracker",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "tracker",
    deps = [
        ":errors",
        ":executor",
        ":failure",
        ":machine",
        ":result",
        ":signature",
    ],
)

py_module(
    name = "files",
    visibility = ["//visibility:public"],
)
