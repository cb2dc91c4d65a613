"""`flip`, `gather`, `scatter`, `log_softmax`, `unsqueeze` and the pixel shuffles misread
`channels_last`.

They index it as if it were contiguous, where other kernels refuse it.
"""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

_MISREAD = (
    "flip",
    "gather",
    "scatter",
    "log_softmax",
    "unsqueeze",
    "pixel_shuffle",
    "pixel_unshuffle",
)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a(*_MISREAD) and op.input.channels_last,
    workaround="Make the input contiguous before it reaches the program.",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.log_softmax(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
