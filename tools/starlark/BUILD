load(":python.bzl", "py_unit_test", "sources")
load(":rules.bzl", "PYTHON_TOOLCHAIN_TYPE", "python_toolchain", "toolchain")

exports_files(["pytest_main.py"])

sources()

python_toolchain(
    name = "python",
    runtime = "@etconform_python//:runtime",
)

toolchain(
    name = "python_toolchain",
    toolchain = ":python",
    toolchain_type = PYTHON_TOOLCHAIN_TYPE,
)

py_unit_test(
    name = "probe_test",
    size = "small",
    data = ["probe.py"],
)
