load("//tools/starlark:defs.bzl", "py_module", "py_package")

py_package(name = "checks")

py_module(
    name = "cut_runs",
    deps = [
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:stats",
        "//harness:tracker",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "reruns",
    deps = [
        ":subject",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:result",
        "//harness:signature",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "segments",
    deps = [
        ":cut_runs",
        ":reruns",
        ":subject",
        "//harness:execute",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:stats",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "checking",
    deps = [
        ":limits",
        ":loads",
        ":memory",
        ":noise",
        ":outputs",
        ":quality",
        ":repeats",
        ":segments",
        ":soak",
        ":state",
        ":subject",
        ":timing",
        "//harness:case",
        "//harness:evidence",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
    ],
)

py_module(
    name = "limits",
    deps = [
        ":subject",
        "//harness:failure",
        "//harness:requirements",
        "//harness:result",
        "//harness:signature",
        "//harness:tracker",
        "//harness/verdict:fidelity",
    ],
)

py_module(
    name = "memory",
    deps = [
        ":reruns",
        ":subject",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness/processors:placing",
    ],
)

py_module(
    name = "metrics",
    deps = [
        "//harness:prepared",
        "//harness:stats",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:fidelity",
    ],
)

py_module(
    name = "outputs",
    deps = [
        ":metrics",
        ":subject",
        "//harness:evidence",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:stats",
        "//harness:tracker",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
        "//harness/verdict:raw",
    ],
)

py_module(
    name = "repeats",
    deps = [
        ":reruns",
        ":subject",
        "//harness:failure",
    ],
)

py_module(
    name = "state",
    deps = [
        ":reruns",
        ":subject",
        "//harness:execute",
        "//harness:failure",
        "//harness:result",
    ],
)

py_module(
    name = "subject",
    deps = [
        "//harness:evidence",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:flow",
        "//harness:prepared",
        "//harness:result",
        "//harness:settings",
        "//harness:tracker",
        "//harness/sources:made",
        "//harness/verdict:compare",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "timing",
    deps = [
        ":reruns",
        ":subject",
        "//harness:execute",
        "//harness:executor",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:tracker",
        "//harness/workers:memory",
        "//harness/workers:quiet",
    ],
)

py_module(
    name = "verdict",
    deps = [
        "//harness:evidence",
        "//harness:failure",
        "//harness:result",
        "//harness/graph:delegation",
    ],
)

py_module(
    name = "loads",
    deps = [
        ":reruns",
        ":subject",
        "//harness:execute",
        "//harness:failure",
    ],
)

py_module(
    name = "noise",
    deps = [
        ":subject",
        "//harness:execute",
        "//harness:failure",
        "//harness:prepared",
        "//harness:result",
        "//harness:signature",
        "//harness/verdict:expected",
    ],
)

py_module(
    name = "soak",
    deps = [
        ":reruns",
        ":subject",
        "//harness:execute",
        "//harness:failure",
        "//harness:result",
        "//harness/executors:cpp_runner",
        "//harness/executors:race",
        "//harness/processors:placing",
        "//harness/sources:companions",
        "//harness/sources:made",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "quality",
    deps = [
        ":subject",
        "//harness:failure",
        "//harness:result",
        "//harness:signature",
        "//harness:stats",
        "//harness:units",
        "//harness/verdict:quality",
    ],
)
