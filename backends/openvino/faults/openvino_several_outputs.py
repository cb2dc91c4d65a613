"""NNCF fails on an operator with several outputs whose shapes it does not look up, such as
`sort` or an LSTM.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sort", "lstm", "gru", "max_pool2d_with_indices"),
    error="'NoneType' object is not iterable",
    flow="openvino_int8",
)


def model() -> object:
    return lambda x: tuple(x.sort())


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 9),)
