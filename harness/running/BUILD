load("//tools/starlark:defs.bzl", "py_module", "py_package", "py_unit_test")

py_package(name = "running")

py_module(
    name = "host",
    deps = [
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:settings",
        "//harness/authoring:tensors",
        "//harness/executors:numpy_runtime",
        "//harness/pipeline:blame",
        "//harness/pipeline:fitting",
        "//harness/pipeline:measuring",
        "//harness/pipeline:packing",
        "//harness/pipeline:path",
        "//harness/pipeline:refusals",
        "//harness/pipeline:summary",
        "//harness/shortcuts:common",
        "//harness/store:entries",
        "//harness/store:watch",
        "//harness/workers:memory",
    ],
)

py_module(
    name = "runner",
    deps = [
        ":from_store",
        ":host",
        ":jobs",
        "//harness:case",
        "//harness:errors",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/store:entries",
        "//harness/workers:isolation",
    ],
)

py_unit_test(
    name = "runner_test",
    deps = ["//harness"],
)

py_module(
    name = "service",
    deps = [
        ":host",
        ":jobs",
        ":runner",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/workers:isolation",
        "//harness/workers:pickling",
    ],
)

py_module(
    name = "crash_report",
    deps = [
        "//harness:failure",
        "//harness:machine",
        "//harness:result",
        "//harness:signature",
        "//harness/workers:pool",
    ],
)

py_module(
    name = "jobs",
    deps = [
        ":crash_report",
        ":host",
        ":inquiries",
        ":rows",
        "//harness:case",
        "//harness:cpu",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
        "//harness/pipeline:blame",
        "//harness/pipeline:packing",
        "//harness/pipeline:path",
        "//harness/workers:isolation",
        "//harness/workers:pool",
    ],
)

py_module(
    name = "inquiries",
    deps = [
        "//harness:case",
        "//harness:errors",
        "//harness:failure",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/faults:catalogue",
        "//harness/faults:choices",
        "//harness/faults:explaining",
        "//harness/faults:fault",
        "//harness/pipeline:experiments",
        "//harness/workers:isolation",
        "//harness/workers:pool",
    ],
)

py_module(
    name = "from_store",
    deps = [
        ":host",
        ":jobs",
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness/bundle:stored_case",
        "//harness/store:entries",
        "//harness/workers:isolation",
    ],
)

py_module(
    name = "rows",
    deps = [
        "//harness:case",
        "//harness:flow",
        "//harness:result",
        "//harness:settings",
        "//harness:shortcut",
        "//harness/pipeline:path",
        "//harness/workers:isolation",
        "//harness/workers:memory",
    ],
)
