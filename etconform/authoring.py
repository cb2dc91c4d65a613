"""What a suite is written with. It imports torch."""

from etconform.harness.authoring.families import cases, pairs, varied
from etconform.harness.authoring.tensors import (
    NONZERO,
    POSITIVE,
    Size,
    between,
    indices,
    tensor,
    tensors,
    weight,
)
from etconform.harness.case import Case
from etconform.harness.tier import Tier

__all__ = ["NONZERO", "POSITIVE", "Case", "Size", "Tier", "between", "cases", "indices", "pairs"]
__all__ += ["tensor", "tensors", "varied", "weight"]
