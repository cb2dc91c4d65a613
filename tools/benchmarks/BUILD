load("//tools/starlark:defs.bzl", "py_benchmark", "py_module", "py_package")

py_package(name = "benchmarks")

py_module(
    name = "faults",
    deps = ["//harness"],
)

py_module(name = "measure")

py_module(name = "peer_cases")

py_benchmark(
    name = "identity",
    nightly = ["--every=97"],
    sample = ["--every=1999"],
    deps = [
        "//harness",
        "//suites/transformers",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_benchmark(
    name = "processors",
    data = [
        "//tools/example_runner",
        "//tools/example_runner:build_inputs",
    ],
    deps = [
        "//harness",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "@etconform_arm64//:overlay",
    ],
)

py_benchmark(
    name = "memory",
    deps = [":measure"],
)

py_benchmark(
    name = "exploring",
    deps = [
        ":measure",
        "//harness",
        "//suites/models",
        "//suites/pretrained",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
        "//tools/driver:stored",
    ],
)

py_benchmark(
    name = "packing",
    sample = ["--every=131"],
    deps = [
        "//harness",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_benchmark(
    name = "planted_faults",
    sample = [
        "--seeds=1",
        "--core_seeds=0",
    ],
    deps = [
        ":faults",
        "//harness",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_benchmark(
    name = "speed",
    deps = [
        ":measure",
        ":peer_cases",
        "//harness",
        "//tools/driver:catalog",
    ],
)

py_benchmark(
    name = "culprits",
    deps = [
        ":misreading",
        "//backends/portable",
        "//devtools_compare",
        "//harness",
        "//suites/models",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_module(name = "misreading")

py_module(
    name = "deep_networks",
    deps = [
        ":deep_trained",
        "//suites/models",
    ],
)

py_module(name = "layer_faults")

py_module(
    name = "deep_cases",
    deps = [
        ":deep_networks",
        ":layer_faults",
        "//harness",
    ],
)

py_benchmark(
    name = "deep_faults",
    sample = [
        "--models=mobilenet_v2",
        "--precisions=static_int8",
        "--seeds=1",
        "--faults",
        "gain",
        "fused",
    ],
    deps = [
        ":deep_cases",
        ":deep_networks",
        ":layer_faults",
        "//harness",
        "//suites/models",
        "//tools/cli:app",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "browser",
    visibility = ["//reporting:__subpackages__"],
    deps = ["@etconform_browser//:overlay"],
)

py_benchmark(
    name = "page",
    deps = [
        ":browser",
        "//reporting",
        "//tools/cli:app",
        "//tools/driver:execution",
        "//tools/driver:stored",
    ],
)

py_module(
    name = "real_models",
    deps = [
        "//harness",
        "//language_models",
        "//suites/pretrained",
    ],
)

py_benchmark(
    name = "real_sizes",
    deps = [
        ":measure",
        ":real_models",
        "//tools/cli:app",
        "//tools/driver:execution",
    ],
)

py_module(
    name = "deep_trained",
    deps = ["//suites/pretrained"],
)

py_module(
    name = "planted_costs",
    deps = ["//harness"],
)

py_benchmark(
    name = "costs",
    deps = [
        ":measure",
        ":planted_costs",
    ],
)

py_module(
    name = "peer_reach",
    deps = [
        ":peer_cases",
        "//backends/xnnpack",
        "//harness",
    ],
)

py_benchmark(
    name = "reach",
    deps = [
        ":dead_code",
        ":measure",
        ":peer_reach",
        "//harness",
        "//tools/driver:catalog",
    ],
)

py_module(
    name = "dead_code",
)

py_benchmark(
    name = "fuzzing",
    deps = [
        "//harness",
        "//tools/cli:app",
        "//tools/cli:fuzz_report",
        "//tools/cli/commands:fuzz",
        "//tools/driver:catalog",
        "//tools/driver:execution",
    ],
)
