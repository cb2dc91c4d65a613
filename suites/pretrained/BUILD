load("//tools/starlark:defs.bzl", "suite_package")

suite_package(
    name = "pretrained",
    # How this machine reaches the hub, and where it keeps what it has fetched.
    env_inherit = [
        "HF_ENDPOINT",
        "HF_HOME",
        "HF_HUB_DISABLE_XET",
        "HF_HUB_DOWNLOAD_TIMEOUT",
        "HF_HUB_ETAG_TIMEOUT",
        "HTTPS_PROXY",
        "REQUESTS_CA_BUNDLE",
        "SSL_CERT_FILE",
        "https_proxy",
    ],
    in_ci = [],
    tags = [
        "external",
        "no-sandbox",  # The hub's client writes to its cache, in the user's home.
        "requires-network",
    ],
    deps = [
        "//harness",
        "//suites/models",
    ],
)
