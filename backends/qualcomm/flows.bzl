"""QNN's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "qualcomm",
    slow = True,
    flows = {
        "qnn": ["models", "operators"],
        "qnn_16a16w": ["operators"],
        "qnn_16a4w": ["operators"],
        "qnn_16a4w_block": ["operators"],
        "qnn_16a8w": ["operators"],
        "qnn_8a8w": ["operators", "patterns"],
    },
    overlay = dict(requirements = Label(":requirements.txt")),
)
