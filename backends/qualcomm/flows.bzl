"""QNN's flows, and the suites that each has baselines for."""

load("//tools/starlark:backend.bzl", "backend")

BACKEND = backend(
    name = "qualcomm",
    flows = {
        "qnn": [],
        "qnn_16a16w": [],
        "qnn_16a4w": [],
        "qnn_16a4w_block": [],
        "qnn_16a8w": [],
        "qnn_8a8w": [],
    },
    overlay = dict(requirements = Label(":requirements.txt")),
)
