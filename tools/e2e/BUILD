load("//tools/starlark:defs.bzl", "py_package", "py_unit_test")

_BUILT_IN = [
    "//backends/portable",
    "//backends/xnnpack",
    "//harness",
    "//suites/generated",
    "//suites/operators",
    "//suites/patterns",
]

py_package(
    name = "e2e",
    deps = ["//backends/xnnpack"],
)

py_unit_test(
    name = "cli_test",
    size = "large",
    sample = "not (an_empty_filter or no_orphan and not 15 or every_kind)",
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "compare_test",
    size = "large",
    data = [
        "testdata/faulty_flows.py",
        "//tools/example_runner",
    ],
    sample = "not (attention_is_compared or floor or tanh)",
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "causes_test",
    size = "large",
    data = ["testdata/five_faults.py"],
    sample = "guard or hide_behind",
    deps = [
        "//tools/api",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "fix_test",
    size = "large",
    data = ["testdata/faulty_flows.py"],
    sample = "not (several_alike or fall_short or fewest_layers or it_aims or words2)",
    deps = [
        "//backends/vulkan",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "replay_test",
    size = "large",
    data = [
        "//tools/example_runner",
        "//tools/example_runner:adb_run",
    ] + glob(["testdata/**"]),
    sample = "not what_becomes or SUCCESS or 134 or device",
    deps = [
        "//backends/coreml",
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "results_test",
    size = "large",
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "reduce_test",
    size = "large",
    data = ["testdata/faulty_flows.py"],
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "fuzz_test",
    size = "large",
    tags = ["manual"],
    visibility = ["//tools:__pkg__"],
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//suites/generated",
        "//suites/operators",
        "//suites/patterns",
        "//tools/cli:__main__",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "buried_faults_test",
    size = "large",
    tags = ["manual"],
    visibility = ["//tools:__pkg__"],
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "recipes_test",
    size = "large",
    sample = "not (a_reduced_case or int8 or names_the_culprit)",
    deps = [
        "//backends/recipes",
        "//suites/recipes",
        "//tools/cli:__main__",
        "//tools/cli:app",
        "//tools/driver:catalog",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "stored_formats_test",
    size = "large",
    data = glob([
        "testdata/1.0.0/**",
        "testdata/b86cc37/**",
        "testdata/d91c539/**",
    ]),
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//reporting",
        "//suites/generated",
        "//suites/operators",
        "//suites/patterns",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "public_surface_test",
    data = [
        "//:pyproject.toml",
        "//tools/starlark:source_files",
    ],
    deps = [
        "//devtools_compare",
        "//harness",
        "//tools:pytest_plugin",
        "//tools/api:checking",
        "//tools/api:pytest_runner",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "reports_test",
    deps = [
        "//backends/xnnpack",
        "//harness",
        "//reporting",
        "//suites/operators",
        "//tools/cli:app",
        "//tools/driver:recorded",
    ],
)

py_unit_test(
    name = "internal_error_test",
    deps = [
        "//backends/portable",
        "//harness",
        "//suites/operators",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "segments_test",
    size = "large",
    data = [
        "testdata/manual/net.py",
        "//tools/example_runner",
    ],
    sample = "not a_replay",
    deps = ["//tools/cli:app"] + _BUILT_IN,
)

py_unit_test(
    name = "app_test",
    data = ["//tools/example_runner"],
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "dynamic_int8_test",
    size = "large",
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//tools/cli:__main__",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "summary_test",
    size = "large",
    sample = "not (compare_never_calls or a_ruined_model)",
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
        "//tools/driver:heartbeat",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "user_files_test",
    size = "large",
    data = ["testdata/faulty_flows.py"],
    sample = "not (any_size and pte)",
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "exporters_test",
    size = "large",
    data = glob(["testdata/exporters/*.pte"]),
    sample = "not (export_llm_llama or twin or bom or every_block or one_groups or shows_too_little)",
    deps = [
        "//backends/xnnpack",
        "//harness",
        "//language_models",
        "//tools/cli:app",
        "//tools/e2e/planted:language_model",
        "@etconform_models//:overlay",
    ],
)

py_unit_test(
    name = "llm_test",
    size = "large",
    sample = "not (one_groups or ruined_by or another_recipe or OneSlotOff or WideMask)",
    deps = [
        "//backends/xnnpack",
        "//harness",
        "//language_models",
        "//reporting",
        "//tools/cli:app",
        "//tools/driver:heartbeat",
        "//tools/e2e/planted:language_model",
        "@etconform_models//:overlay",
    ],
)

py_unit_test(
    name = "processors_test",
    size = "large",
    data = [
        "testdata/planted_faults.c",
        "//tools/example_runner",
        "//tools/example_runner:build_inputs",
    ],
    sample = "one_more or race or wrong_use or arm_device",
    deps = [
        "//harness/processors",
        "//tools/api",
        "//tools/cli:__main__",
        "//tools/cli:app",
        "@etconform_arm64//:overlay",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "cache_test",
    size = "large",
    sample = "afresh or capped or programs",
    deps = [
        "//tools/cli:__main__",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "batches_test",
    size = "large",
    deps = ["//tools/cli:app"] + _BUILT_IN,
)

py_unit_test(
    name = "runtimes_test",
    size = "large",
    sample = "column or wrong_use or becomes or built_with or schema",
    deps = [
        "//backends/portable",
        "//backends/vulkan",
        "//backends/xnnpack",
        "//harness",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "selection_test",
    size = "large",
    sample = "not (shards_are_balanced or to_its_cure)",
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//suites/operators",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "guides_test",
    size = "large",
    data = ["//:guides"] + glob(["testdata/manual/*"]),
    sample = "app.md",
    deps = [
        "//tools/cli:app",
        "@etconform_models//:overlay",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "false_pass_test",
    size = "enormous",
    data = [
        "testdata/exporters/optimum_whisper.pte",
        "//tools/example_runner",
    ],
    sample = "(no_pass and (once or death_in_lower and llm or check-death_in_run or at_another_size or shared_program or after_many or search and error) and not (bundle-at or folder-at or program-at or --)) or has_a_row or weights and cached or much and worse or one_verdict and (lowered or misspelt or limit) or unasked or old_file",
    shard_count = 2,
    deps = [
        "//backends/portable",
        "//harness",
        "//language_models",
        "//suites/generated",
        "//suites/operators",
        "//suites/patterns",
        "//tools:pytest_plugin",
        "//tools/api",
        "//tools/cli:app",
        "//tools/cli/commands:fix",
        "//tools/e2e/planted:changes",
        "//tools/e2e/planted:faults",
        "//tools/e2e/planted:language_model",
        "//tools/e2e/planted:mistakes",
        "//tools/e2e/planted:scene",
        "//tools/e2e/planted:ways",
        "@etconform_models//:overlay",
    ],
)

py_unit_test(
    name = "explore_test",
    size = "large",
    sample = "not (a_line_is_printed or the_tools_work or deferred_budgets and False or noisy_program)",
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//suites/generated",
        "//suites/operators",
        "//suites/patterns",
        "//tools/cli:app",
        "//tools/e2e/planted:one_example",
    ],
)

py_unit_test(
    name = "finished_program_test",
    size = "large",
    sample = "not another_models_program or weights",
    deps = ["//tools/cli:app"] + _BUILT_IN,
)

py_unit_test(
    name = "runtime_options_test",
    size = "large",
    data = ["//tools/example_runner"],
    sample = "not executor",
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//suites/generated",
        "//suites/operators",
        "//suites/patterns",
        "//tools/cli:app",
    ],
)

py_unit_test(
    name = "cost_test",
    size = "large",
    deps = [
        "//devtools_compare",
        "//tools/cli:app",
    ] + _BUILT_IN,
)

py_unit_test(
    name = "cover_test",
    size = "large",
    sample = "wrong_use or imports",
    deps = ["//tools/cli:app"] + _BUILT_IN,
)

py_unit_test(
    name = "nearby_test",
    size = "large",
    sample = "declined_family",
    deps = [
        "//backends/portable",
        "//backends/xnnpack",
        "//harness",
        "//suites/operators",
        "//tools/cli:app",
    ],
)
