load("//tools/starlark:defs.bzl", "py_command", "py_package", "py_unit_test")

exports_files(["suite_runner.py"])

py_package(
    name = "tools",
    subpackages = False,
)

py_command(
    name = "etconform",
    main = "cli.py",
    deps = [
        ":cli",
        ":tools",
    ],
)

py_unit_test(
    name = "bazel_test",
    size = "small",
    data = [
        "bazel",
        "//:.bazelversion",
        "//tools/setup:conda_install",
    ],
)

py_unit_test(
    name = "layering_test",
    size = "small",
    data = ["//:sources"],
)
