"""`item()` rejects 16-bit floats."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("item", "local_scalar_dense"),
    error="Unhandled dtype .* for _local_scalar_dense",
    workaround="Cast the tensor first.",
)


def model() -> object:
    return lambda x: torch.full((2,), x.item())


def inputs() -> tuple[object, ...]:
    return (torch.tensor(1.5, dtype=torch.float16),)
