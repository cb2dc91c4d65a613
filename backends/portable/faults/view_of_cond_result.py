"""A view of what `cond` gives reads the wrong memory, as a linear layer of rank 3 does after it.

A static view is serialized as the address that was planned for its base. A branch never writes
there: it rebinds the result to a tensor of its own.
"""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("view")
        and op.input.is_a("cond")
        and not op.is_dynamic
        and any(not user.is_a("output") for user in op.users)
    ),
    split_from="layer_after_cond",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x, flag: (
        torch.cond(flag, lambda y: y.relu(), lambda y: y.tanh(), (x,)).flatten() + 1
    )


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 3, 4), torch.tensor(True)
