load("//tools/starlark:rules.bzl", "py_library")

py_library(
    name = "init",
    srcs = [
        "__init__.py",
        "authoring.py",
    ],
    # The repository's root, whatever it is called and whichever workspace uses it.
    imports = [".."],
    visibility = ["//visibility:public"],
)

# What `import etconform` offers, for another workspace's own tests. It installs no overlay.
py_library(
    name = "etconform",
    visibility = ["//visibility:public"],
    deps = [
        "//backends",
        "//harness",
        "//reporting",
        "//suites:init",
        "//tools/api",
        "//tools/driver",
    ],
)
