load(":python.bzl", "py_unit_test", "sources")
load(":rules.bzl", "alias")

exports_files(["pytest_main.py"])

sources()

# The headers and libraries of the ExecuTorch under test, for another workspace's `cc_library`.
alias(
    name = "executorch",
    actual = "@etconform_runtime//:runtime",
    tags = ["manual"],
    visibility = ["//visibility:public"],
)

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
