load("@etconform//tools/starlark:conformance.bzl", "conformance_test")

conformance_test(
    name = "acme",
    timeout = "long",
    baseline_dir = "baselines",
    flow = "acme",
    plugin = "acme_flows.py",
    suite = "operators",
)
