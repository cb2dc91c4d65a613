"""Integer division and clamping go through float32."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("div", "clamp") and op.dtype == torch.int32,
    needs=Needs.HUGE,
    flow="coreml_mil",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.div(-3, rounding_mode="floor")


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**29 + 5], dtype=torch.int32),)
