load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "executors")

py_module(
    name = "runtime_server",
    deps = ["//harness:runtime_options"],
)

py_module(
    name = "served",
    deps = [
        ":command",
        ":keeper",
        ":manifest",
        ":runtime_server",
        ":schemas",
        ":server",
        "//harness:data_files",
        "//harness:device",
        "//harness:executor",
        "//harness:machine",
        "//harness:result",
        "//harness:runtime_options",
        "//harness:signature",
    ],
)

py_module(
    name = "command",
    deps = [
        ":manifest",
        "//harness:device",
        "//harness:executor",
        "//harness:flow",
        "//harness:runtime_options",
    ],
)

py_module(
    name = "manifest",
    deps = [
        "//harness:data_files",
        "//harness:executor",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "numpy_runtime",
    deps = [
        "//harness:executor",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "cpp_runner",
    deps = [
        ":command",
        ":manifest",
        "//harness:cpu",
        "//harness:data_files",
        "//harness:errors",
        "//harness:executor",
        "//harness:flow",
        "//harness:machine",
        "//harness:runtime_options",
    ],
)

py_module(
    name = "race",
    deps = [
        ":command",
        ":cpp_runner",
        ":manifest",
        "//harness:executor",
        "//harness:prepared",
        "//harness:runtime_options",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "keeper",
    deps = [
        ":server",
        "//harness:executor",
        "//harness/workers:quiet",
    ],
)

py_module(
    name = "server",
    deps = [":command"],
)

py_module(
    name = "schemas",
    deps = ["//harness:machine"],
)
