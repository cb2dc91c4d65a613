"""`convert_pt2e` rejects control flow inside control flow, since it loses the inner graphs."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_nested and op.is_a("cond", "map_impl", "scan", "while_loop"),
    error=r"target \w*(graph|submodule)\w* references nonexistent attribute",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    def nested(x: torch.Tensor, outer: torch.Tensor, inner: torch.Tensor) -> object:
        def branch(y: torch.Tensor) -> object:
            return torch.cond(inner, lambda z: z.sin(), lambda z: z.cos(), (y,))

        return torch.cond(outer, branch, lambda y: y.tanh(), (x,))

    return nested


def inputs() -> tuple[object, ...]:
    return torch.randn(3), torch.tensor(True), torch.tensor(True)
