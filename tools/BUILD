load("//tools/starlark:defs.bzl", "py_command", "py_module", "py_package", "py_unit_test")
load("//tools/starlark:rules.bzl", "test_suite")

py_package(
    name = "tools",
    subpackages = False,
)

py_command(
    name = "etconform",
    main = "//tools/cli:app.py",
    deps = [
        "//tools/cli:app",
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

# Too long for `//...`.
test_suite(
    name = "long_tests",
    tags = ["manual"],
    tests = [
        "//tools/benchmarks:identity_sample",
        "//tools/e2e:buried_faults_test",
        "//tools/e2e:fuzz_test",
        "//tools/e2e:listed_faults_test",
    ],
)

py_module(
    name = "pytest_plugin",
    deps = ["//tools/api:pytest_runner"],
)

test_suite(
    name = "buried_faults_test",
    tags = ["manual"],
    tests = ["//tools/e2e:buried_faults_test"],
)
