load("//tools/starlark:defs.bzl", "suite_package")

suite_package(
    name = "threads",
    in_ci = ["xnnpack"],
    run_args = ["--threads=1,2,4,7"],
    deps = [
        "//harness",
        "//suites/patterns",
    ],
)
