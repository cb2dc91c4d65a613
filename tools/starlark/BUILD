load(":python.bzl", "py_unit_test", "sources")

exports_files(["pytest_main.py"])

sources()

py_unit_test(
    name = "find_runtime_test",
    size = "small",
    data = [
        "find_runtime.py",
        "//:acme_makefile",
    ],
)

py_unit_test(
    name = "probe_test",
    size = "small",
    data = ["probe.py"],
)
