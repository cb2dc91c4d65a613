load("@etconform//tools/starlark:conformance.bzl", "conformance_test")
load("@etconform//tools/starlark:delegate.bzl", "delegate_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")

cc_library(
    name = "arithmetic",
    srcs = ["runtime/kernels.cc"],
    hdrs = ["runtime/kernels.h"],
)

delegate_library(
    name = "libacme.so",
    srcs = ["runtime/backend.cc"],
    deps = [":arithmetic"],
)

py_library(
    name = "acme_format",
    srcs = ["format/acme_format.py"],
    imports = ["format"],
)

py_library(
    name = "backend",
    srcs = [
        "acme_backend.py",
        "acme_cases.py",
    ],
    data = [":libacme.so"] + glob(["faults/*.py"]),
    deps = [":acme_format"],
)

conformance_test(
    name = "acme",
    timeout = "long",
    baseline_dir = "baselines",
    flow = "acme",
    plugin = "acme_flows.py",
    require_run = True,
    suite = "operators",
    tier = "smoke",
    deps = [":backend"],
)

conformance_test(
    name = "kernels",
    timeout = "long",
    baseline_dir = "baselines",
    flow = "acme",
    plugin = "acme_flows.py",
    require_run = True,
    suite = "acme_kernels",
    deps = [":backend"],
)
