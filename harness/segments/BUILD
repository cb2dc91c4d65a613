load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "segments")

py_module(
    name = "forcing",
    deps = [
        ":requantizing",
        ":shelf",
        "//harness/graph:cuts",
        "//harness/graph:grids",
        "//harness/stages:reference",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
        "//harness/verdict:room",
        "//harness/verdict:shadow",
    ],
)

py_module(
    name = "network",
    deps = [
        "//harness:prepared",
        "//harness:stats",
        "//harness/explore:cost",
        "//harness/graph:cuts",
        "//harness/graph:origins",
        "//harness/stages:export",
    ],
)

py_unit_test(
    name = "segments_test",
    size = "large",
    sample = "not (state_that_is_lost or through_its_pieces or equals_a_fixed)",
    deps = [
        "//backends/xnnpack",
        "//harness",
    ],
)

py_module(
    name = "requantizing",
    deps = [
        "//harness/graph:cuts",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "shelf",
    deps = ["//harness/verdict:expected"],
)
