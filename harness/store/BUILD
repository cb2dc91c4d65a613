load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "store")

py_module(
    name = "entries",
    deps = [
        ":facts",
        ":folder",
        ":watch",
        "//harness:case",
        "//harness:flow",
        "//harness:machine",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
    ],
)

py_module(name = "facts")

py_module(
    name = "folder",
    deps = [
        "//harness:errors",
        "//harness:prepared",
        "//harness/bundle:artifact",
    ],
)

py_module(name = "libraries")

py_module(
    name = "watch",
    deps = [
        ":facts",
        ":libraries",
    ],
)
