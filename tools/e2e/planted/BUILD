load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "planted")

py_module(
    name = "changes",
    deps = [":faults"],
)

py_module(
    name = "faults",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "language_model",
    deps = ["//language_models"],
)

py_module(
    name = "mistakes",
    deps = [":scene"],
)

py_module(
    name = "scene",
    deps = [
        ":faults",
        "//harness",
    ],
)

py_module(
    name = "ways",
    deps = [
        ":faults",
        ":scene",
        "//harness",
    ],
)

py_module(name = "one_example")
