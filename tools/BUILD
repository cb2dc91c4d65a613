load("//tools/starlark:defs.bzl", "py_command", "py_module", "py_package", "py_unit_test")
load("//tools/starlark:rules.bzl", "py_binary", "test_suite")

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
    data = ["//:source_files"],
)

# Too long for `//...`, which has a sample of each.
test_suite(
    name = "long_tests",
    tags = ["manual"],
    tests = [
        "//backends:arm_faults_test",
        "//backends:faults_test",
        "//backends:vendor_faults_test",
        "//backends/xnnpack:variants_test",
        "//harness/diagnose:known_faults_test",
        "//harness/patches:poisoning_test",
        "//harness/segments:segments_test",
        "//tools/api:api_test",
        "//tools/benchmarks:identity_nightly",
        "//tools/e2e:buried_faults_test",
        "//tools/e2e:cache_test",
        "//tools/e2e:causes_test",
        "//tools/e2e:compare_test",
        "//tools/e2e:cover_test",
        "//tools/e2e:explore_test",
        "//tools/e2e:exporters_test",
        "//tools/e2e:false_pass_test",
        "//tools/e2e:fix_test",
        "//tools/e2e:fuzz_test",
        "//tools/e2e:guides_test",
        "//tools/e2e:llm_test",
        "//tools/e2e:nearby_test",
        "//tools/e2e:processors_test",
        "//tools/e2e:recipes_test",
        "//tools/e2e:replay_test",
        "//tools/e2e:runtimes_test",
        "//tools/e2e:selection_test",
        "//tools/e2e:summary_test",
        "//tools/example_runner:portability_test",
    ],
)

py_module(
    name = "fault_tables",
    deps = ["//harness"],
)

py_binary(
    name = "write_fault_tables",
    srcs = ["fault_tables.py"],
    main = "fault_tables.py",
    deps = [":fault_tables"],
)

py_unit_test(
    name = "fault_tables_test",
    data = ["//backends:source_files"],
    deps = [":fault_tables"],
)

py_module(
    name = "pytest_plugin",
    deps = ["//tools/api:pytest_runner"],
)
