"""`cdist` and `pdist` fail to lower unless `p` is 2."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("cdist", "cdist_forward", "pdist", "pdist_forward") and op["p"] != 2
    ),
    error="Currently only p=",
    # A pass raises, wherever the node runs.
    avoidable=False,
)


def model() -> object:
    return lambda x: F.pdist(x, 1.0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3),)
