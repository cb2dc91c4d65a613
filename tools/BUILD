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

py_command(
    name = "site",
    main = "//tools/cli:support_site.py",
    deps = ["//tools/cli:support_site"],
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
        "//backends:faults_test_halves",
        "//backends:vendor_faults_test_halves",
        "//backends/xnnpack:low_bit_test_halves",
        "//backends/xnnpack:variants_test_halves",
        "//harness/diagnose:known_faults_test_halves",
        "//harness/faults:masking_test_halves",
        "//harness/patches:poisoning_test_halves",
        "//harness/pipeline:own_pipeline_test_halves",
        "//harness/running:runner_test_halves",
        "//harness/segments:segments_test_halves",
        "//tools/api:api_test_halves",
        "//tools/benchmarks:identity_nightly",
        "//tools/e2e:buried_faults_test",
        "//tools/e2e:cache_test_halves",
        "//tools/e2e:causes_test_halves",
        "//tools/e2e:cli_test_halves",
        "//tools/e2e:compare_test_halves",
        "//tools/e2e:cover_test_halves",
        "//tools/e2e:explore_test_halves",
        "//tools/e2e:exporters_test_halves",
        "//tools/e2e:false_pass_test_halves",
        "//tools/e2e:finished_program_test_halves",
        "//tools/e2e:fix_test_halves",
        "//tools/e2e:fuzz_test",
        "//tools/e2e:guides_test_halves",
        "//tools/e2e:llm_test_halves",
        "//tools/e2e:nearby_test_halves",
        "//tools/e2e:processors_test_halves",
        "//tools/e2e:recipes_test_halves",
        "//tools/e2e:replay_test_halves",
        "//tools/e2e:runtime_options_test_halves",
        "//tools/e2e:runtimes_test_halves",
        "//tools/e2e:segments_test_halves",
        "//tools/e2e:selection_test_halves",
        "//tools/e2e:summary_test_halves",
        "//tools/e2e:user_files_test_halves",
        "//tools/example_runner:portability_test_halves",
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
