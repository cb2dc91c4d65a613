load("//tools/starlark:defs.bzl", "py_package", "py_unit_test")

# Only a worker imports transformers. `//tools:etconform` has it, with the suite `models`.
py_package(
    name = "language_models",
    data = ["text.txt"],
    deps = ["//harness"],
)

py_unit_test(
    name = "language_models_test",
    deps = [
        ":language_models",
        "//harness",
        "@etconform_models//:overlay",
    ],
)

py_unit_test(
    name = "stored_weights_test",
    deps = [":language_models"],
)
