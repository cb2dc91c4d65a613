"""`log1p` is worked out as log(1 + x), and so is up to 0.0005 off near 0. Softplus and
`logsigmoid` inherit that.
"""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log1p"),
    off_by=OffBy(absolute=5e-4),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.log1p


def inputs() -> tuple[object, ...]:
    return (torch.linspace(1e-4, 4e-4, 64).half(),)
