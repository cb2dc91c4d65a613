"""`gather` with an index that is smaller than its input in another dimension is partitioned and
then rejected.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("gather")
        and any(
            a != b
            for axis, (a, b) in enumerate(zip(op.shape, op.input.shape, strict=True))
            if axis != op["dim"] % op.rank
        )
    ),
    error="OpConversionFailure",
    split_from="openvino_cannot_convert",
)


def model() -> object:
    return lambda x, index: x.gather(1, index)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4), torch.tensor([[0, 2], [1, 3]]))
