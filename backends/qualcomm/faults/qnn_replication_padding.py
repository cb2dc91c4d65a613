"""Replication padding fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op["mode"] == "replicate" or op.name.startswith("replication_pad"),
    error="'NoneType' object has no attribute 'op'",
    avoidable=False,
)


def model() -> object:
    return nn.ReplicationPad2d(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
