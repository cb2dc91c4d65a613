"""Cases that only Acme's author would think of."""

import torch

from etconform.authoring import Case, cases, tensor, tensors


@cases(length=[7, 8, 9, 65])
def around_a_vector(length: int) -> Case:
    """A vectorized kernel has a loop of its own for what is left over."""
    return Case(torch.mul, tensors([(length,), (length,)]))


@cases()
def same_operand_twice() -> Case:
    """The delegate is then called with one input."""
    return Case(lambda x: x * x, [tensor((3, 4))])
