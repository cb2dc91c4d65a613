"""Whether calls could show a fault. Zeros cannot, and nor can outputs that are constant or NaN."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from etconform.harness.stages.build import InputSet
from etconform.harness.verdict.expected import Array, Expected


def show_something(calls: Sequence[InputSet], answers: Mapping[str, Sequence[Expected]]) -> bool:
    outputs: dict[tuple[str, int], list[Array]] = {}
    for call in calls:
        for place, output in enumerate(() if has_blank_inputs(call) else answers[call.name]):
            if output.dtype != "NoneType" and output.values.dtype.kind in "biuf":
                values = output.values.ravel()
                outputs.setdefault((call.method, place), []).append(values[np.isfinite(values)])
    return any(map(_tells, outputs.values()))


def has_blank_inputs(call: InputSet) -> bool:
    """Each is filled with one value. A single number that is not zero is as good as any."""
    tensors = [leaf.flatten() for leaf in call.leaves() if torch.is_tensor(leaf) and leaf.numel()]
    return bool(tensors) and all(
        bool(((t == t[0]) | (t != t)).all()) and (len(t) > 1 or not t[0]) for t in tensors
    )


def _tells(of_each_call: Sequence[Array]) -> bool:
    values = np.concatenate(of_each_call)
    if not values.size:
        return False
    is_one_number = max(map(len, of_each_call)) == 1
    return bool(values.min() != values.max() or (is_one_number and values[0]))
