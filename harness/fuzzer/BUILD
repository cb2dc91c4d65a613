load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "fuzzer")

py_module(
    name = "fuzzing",
    deps = [
        ":corpus",
        ":judging",
        ":measuring",
        ":messages",
        ":model",
        ":reproducers",
        ":sampling",
        ":source",
        "//harness:case",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/baselines:baseline",
        "//harness/diagnose:driver",
        "//harness/faults:catalogue",
        "//harness/reducer:search",
        "//harness/running:results",
        "//harness/scheduling:host",
        "//harness/workers",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "judging",
    deps = [
        ":corpus",
        ":messages",
        ":model",
        ":shrinking",
        ":source",
        "//harness:case",
        "//harness:evidence",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/baselines:baseline",
        "//harness/checks:verdict",
        "//harness/diagnose:driver",
        "//harness/diagnose:failures",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:guard",
    ],
)

py_module(
    name = "source",
    deps = [
        ":model",
        "//harness:case",
    ],
)

py_module(
    name = "measuring",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:settings",
        "//harness/scheduling:host",
        "//harness/workers",
    ],
)

py_module(
    name = "shrinking",
    deps = [
        ":model",
        ":reproducers",
        ":source",
        "//harness:evidence",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/checks:verdict",
        "//harness/diagnose:driver",
    ],
)

py_module(
    name = "corpus",
    deps = [
        ":model",
        "//harness:errors",
        "//harness:files",
        "//harness/workers",
    ],
)

py_module(
    name = "messages",
    deps = ["//harness:result"],
)

py_module(
    name = "reproducers",
    deps = [
        ":model",
        "//harness:flow",
        "//harness/authoring:case_file",
        "//harness/faults:catalogue",
        "//harness/graph:op",
        "//harness/stages:build",
        "//harness/stages:export",
    ],
)

py_module(
    name = "model",
    deps = ["//harness/patches:private"],
)

py_unit_test(
    name = "corpus_test",
    deps = [
        ":corpus",
        ":model",
        "//harness:errors",
    ],
)

py_unit_test(
    name = "sampling_test",
    deps = [
        ":sampling",
        "//harness:machine",
    ],
)

py_module(
    name = "sampling",
    deps = ["//harness/workers:reach"],
)
