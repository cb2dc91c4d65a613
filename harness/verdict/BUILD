load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "verdict")

py_module(
    name = "budget",
    deps = [
        ":estimate",
        ":expected",
        ":raw",
    ],
)

py_module(
    name = "call",
    deps = [
        ":estimate",
        "//harness/graph:names",
        "//harness/patches:private",
    ],
)

py_module(
    name = "compare",
    deps = [
        ":expected",
        ":precision",
        "//harness:stats",
    ],
)

py_module(
    name = "edges",
    deps = [
        ":call",
        ":estimate",
        ":pointwise",
        ":precision",
    ],
)

py_module(
    name = "estimate",
    deps = [
        ":expected",
        ":precision",
    ],
)

py_module(name = "expected")

py_module(
    name = "pointwise",
    deps = [
        ":call",
        ":estimate",
        ":precision",
    ],
)

py_module(name = "precision")

py_module(
    name = "quantization",
    deps = [
        ":call",
        ":estimate",
        ":precision",
        ":sums",
    ],
)

py_module(
    name = "rules",
    deps = [
        ":call",
        ":edges",
        ":estimate",
        ":layers",
        ":pointwise",
        ":precision",
        ":quantization",
        ":selections",
        ":sums",
        ":trust",
        ":wider",
    ],
)

py_module(
    name = "selections",
    deps = [
        ":call",
        ":estimate",
        ":expected",
    ],
)

py_module(
    name = "shadow",
    deps = [
        ":call",
        ":estimate",
        ":layers",
        ":rules",
        ":sums",
        "//harness:errors",
        "//harness/graph:names",
        "//harness/patches:private",
    ],
)

py_module(
    name = "sums",
    deps = [
        ":call",
        ":estimate",
        ":precision",
    ],
)

py_unit_test(
    name = "verdict_test",
    deps = ["//harness"],
)

py_module(
    name = "raw",
    deps = [":expected"],
)

py_module(
    name = "trust",
    deps = [":estimate"],
)

py_module(
    name = "usefulness",
    deps = [
        ":estimate",
        ":expected",
    ],
)

py_module(
    name = "attention",
    deps = [":shadow"],
)

py_module(
    name = "fidelity",
    deps = [
        ":compare",
        ":expected",
    ],
)

py_module(
    name = "layers",
    deps = [
        ":call",
        ":estimate",
        ":precision",
        ":sums",
    ],
)

py_unit_test(
    name = "layers_test",
    deps = [
        ":estimate",
        ":layers",
        ":precision",
        ":shadow",
    ],
)

py_module(
    name = "quality",
    deps = [
        ":expected",
        ":fidelity",
        "//harness:errors",
        "//harness:prepared",
        "//harness:stats",
    ],
)

py_module(
    name = "wider",
    deps = [
        ":call",
        ":estimate",
        ":pointwise",
        ":precision",
    ],
)

py_unit_test(
    name = "wider_test",
    deps = ["//harness"],
)

py_module(
    name = "room",
    deps = [
        ":call",
        ":estimate",
        ":shadow",
        "//harness/faults:off_by",
        "//harness/graph:grids",
        "//harness/graph:names",
        "//harness/graph:op",
        "//harness/patches:private",
    ],
)
