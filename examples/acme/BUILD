load("@etconform//tools/starlark:conformance.bzl", "conformance_test")
load("@etconform//tools/starlark:delegate.bzl", "delegate_library")

delegate_library(
    name = "libacme.so",
    srcs = glob([
        "runtime/*.cc",
        "runtime/*.h",
    ]),
)

ACME = [
    ":libacme.so",
    "acme_backend.py",
    "acme_cases.py",
] + glob(["faults/*.py"])

conformance_test(
    name = "acme",
    timeout = "long",
    baseline_dir = "baselines",
    data = ACME,
    flow = "acme",
    plugin = "acme_flows.py",
    require_run = True,
    suite = "operators",
    tier = "smoke",
)

conformance_test(
    name = "kernels",
    timeout = "long",
    baseline_dir = "baselines",
    data = ACME,
    flow = "acme",
    plugin = "acme_flows.py",
    require_run = True,
    suite = "acme_kernels",
)
