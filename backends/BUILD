load("//tools/starlark:defs.bzl", "py_package", "py_unit_test")

py_package(name = "backends")

py_unit_test(
    name = "folders_test",
    data = [
        ":sources",
        "//:CODEOWNERS",
    ],
    deps = [
        ":backends",
        "//harness",
    ],
)

py_unit_test(
    name = "faults_test",
    deps = [
        "//harness",
        "//tools/driver",
    ],
)
