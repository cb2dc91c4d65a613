load("//tools/starlark:rules.bzl", "filegroup")

exports_files([
    ".bazelversion",
    "CODEOWNERS",
    "pyproject.toml",
])

filegroup(
    name = "source_files",
    srcs = [
        "//backends:source_files",
        "//devtools_compare:source_files",
        "//harness:source_files",
        "//language_models:source_files",
        "//reporting:source_files",
        "//suites:source_files",
        "//tools:source_files",
    ],
    visibility = ["//tools:__pkg__"],
)

filegroup(
    name = "acme_makefile",
    srcs = ["examples/acme/Makefile"],
    visibility = ["//tools/starlark:__pkg__"],
)

# A glob does not see the example, which .bazelignore hides.
filegroup(
    name = "guides",
    srcs = glob(["docs/**/*.md"]) + [
        "README.md",
        "examples/acme/Makefile",
        "examples/acme/README.md",
        "examples/acme/acme_backend.py",
        "examples/acme/acme_cases.py",
        "examples/acme/acme_flows.py",
        "examples/acme/baselines/acme_kernels.acme.txt",
        "examples/acme/baselines/operators.acme.txt",
        "examples/acme/faults/add_ignores_alpha.py",
        "examples/acme/faults/relu_loses_nan.py",
        "examples/acme/format/acme_format.py",
        "examples/acme/runtime/backend.cc",
        "examples/acme/runtime/kernels.cc",
        "examples/acme/runtime/kernels.h",
    ],
    visibility = ["//tools/e2e:__pkg__"],
)
