load("//tools/starlark:defs.bzl", "py_unit_test", "suite_package")

suite_package(
    name = "models",
    in_ci = ["xnnpack"],
    deps = [
        "//harness",
        "@etconform_models//:overlay",
    ],
)

py_unit_test(
    name = "models_test",
    deps = [
        ":models",
        "//harness",
    ],
)
