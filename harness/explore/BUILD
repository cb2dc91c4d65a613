load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "explore")

py_module(
    name = "dimensions",
    deps = [
        "//harness/stages:build",
        "//harness/stages:export",
    ],
)

py_module(
    name = "calls",
    deps = [
        ":cost",
        ":dimensions",
        ":probe",
        ":roles",
        ":sizes",
        ":telling",
        ":values",
        "//harness/graph:op",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:reference",
    ],
)

py_module(
    name = "cost",
    deps = [
        ":dimensions",
        "//harness/graph:names",
        "//harness/stages:export",
    ],
)

py_module(
    name = "noise",
    deps = [
        "//harness/graph:names",
        "//harness/stages:build",
        "//harness/stages:export",
        "//harness/stages:given_model",
    ],
)

py_module(
    name = "probe",
    deps = [
        "//harness/patches:private",
        "//harness/stages:build",
        "//harness/stages:reference",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "roles",
    deps = [
        "//harness/graph:names",
        "//harness/graph:op",
    ],
)

py_module(
    name = "sizes",
    deps = [
        ":cost",
        ":dimensions",
    ],
)

py_module(
    name = "summary",
    deps = [
        ":calls",
        "//harness/stages:build",
    ],
)

py_module(
    name = "telling",
    deps = [
        "//harness/stages:build",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "values",
    deps = [":roles"],
)

py_unit_test(
    name = "values_test",
    deps = [
        ":roles",
        ":values",
    ],
)

py_module(
    name = "screening",
    deps = [
        "//harness/stages:build",
        "//harness/verdict:budget",
        "//harness/verdict:estimate",
        "//harness/verdict:expected",
    ],
)

py_unit_test(
    name = "screening_test",
    size = "small",
    deps = [
        ":screening",
        "//harness/stages:build",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)
