"""A cast from uint8 to a float gives 1 for all but 0."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("to", "to_dim_order", "div")
        and op.dtype in (torch.float16, torch.float32)
        and any(tensor.dtype == torch.uint8 for tensor in op.inputs)
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.float() / 255


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0, 2, 200], dtype=torch.uint8),)
