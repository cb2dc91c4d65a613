load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "harness")

py_module(
    name = "case",
    deps = [
        ":cpu",
        ":option_forms",
        ":options",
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
        ":errors",
        ":machine",
        ":result",
        ":runtime_options",
        "//harness/patches:private",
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
    deps = [
        ":cpu",
        ":stats",
    ],
)

py_module(
    name = "settings",
    deps = [
        ":cpu",
        ":device",
        ":errors",
        ":limits",
        ":machine",
        ":option_forms",
        ":options",
        ":runtimes",
        ":stats",
        "//harness/processors:known",
    ],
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
        ":failure",
        ":requirements",
        ":stats",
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
        ":flow",
        ":result",
        ":settings",
    ],
)

py_module(
    name = "data_files",
    deps = ["//harness/patches:private"],
)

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
        ":result",
        ":tracker",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "tracker",
    deps = [
        ":errors",
        ":evidence",
        ":executor",
        ":failure",
        ":machine",
        ":result",
        ":signature",
        ":stats",
    ],
)

py_module(
    name = "files",
    visibility = ["//visibility:public"],
)

py_module(
    name = "evidence",
    deps = [
        ":cpu",
        ":failure",
        ":result",
    ],
)

py_module(
    name = "option_forms",
    deps = [
        ":limits",
        ":machine",
    ],
)

py_module(
    name = "options",
    deps = [
        ":errors",
        ":option_forms",
    ],
)

py_module(name = "runtime_options")

py_module(
    name = "stats",
    visibility = [
        "//harness:__subpackages__",
        "//reporting:__subpackages__",
    ],
)

py_module(
    name = "progress",
    deps = [":result"],
)

py_module(
    name = "costs",
    visibility = [
        "//harness:__subpackages__",
        "//reporting:__subpackages__",
    ],
    deps = [
        ":result",
        ":stats",
    ],
)

py_module(
    name = "units",
    visibility = ["//visibility:public"],
)

py_unit_test(
    name = "costs_test",
    deps = ["//harness"],
)

py_module(
    name = "device",
)

py_module(
    name = "runtimes",
    deps = [
        ":errors",
        ":machine",
    ],
)
