"""Operators that return indices, where a tie or a near tie has several right answers."""

import math

import torch
from torch import Tensor

from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import Answers, Estimate, Jumps
from etconform.harness.verdict.expected import Choice

_POOLS = {
    "max_pool2d_with_indices": 2,
    "max_pool3d_with_indices": 3,
    "adaptive_max_pool2d": 2,
    "adaptive_max_pool3d": 3,
}
# PyTorch does not promise which of several equal values these point at.
_TIES_OPEN = frozenset({"topk", "sort", "median", "nanmedian", "kthvalue", "mode"})
_FIRST_OF_A_TIE = frozenset({"argmax", "argmin", "max", "min", "cummax", "cummin", *_POOLS})

# Past this many comparisons, later operators see only the indices that the samples picked.
_MOST_COMPARISONS = 2**22


def is_selection(name: str, result_count: int) -> bool:
    has_indices = result_count == 2 or name.startswith("arg")
    return has_indices and (name in _TIES_OPEN or name in _FIRST_OF_A_TIE)


def select(call: Call) -> list[Estimate]:
    *values, indices = call.propagate()
    ties_open = call.name in _TIES_OPEN and not call["stable"]
    if not call.first.dim() or not indices.center.numel() or not (ties_open or call.inexact):
        return [*values, indices]
    unordered = call["sorted"] is False
    if unordered:
        values[0].answers = Answers(unordered_axis=call["dim"])
    choice = _choice(call, indices.center, ties_open, unordered)
    samples = indices.all_samples().clone()
    if call.name not in _POOLS and indices.center.numel() * choice.low.shape[1] < _MOST_COMPARISONS:
        samples[1], samples[2] = _extreme_candidates(choice, indices.center)
    jumps = Jumps.ANY if (samples != indices.center).any() else Jumps.NONE
    return [*values, Estimate(indices.center, samples, jumps, Answers(choice=choice))]


def _choice(call: Call, indices: Tensor, ties_open: bool, unordered: bool) -> Choice:
    def as_rows(tensor: Tensor) -> Tensor:
        """Candidates, or choices, with one row for each place that is chosen for."""
        if call.name in _POOLS:
            tensor = tensor.flatten(-_POOLS[call.name])
        elif call["dim"] is None:
            tensor = tensor.flatten()
        elif tensor.dim() < call.first.dim():
            tensor = tensor.unsqueeze(-1)
        else:
            tensor = tensor.movedim(call["dim"], -1)
        return tensor.reshape(-1, tensor.shape[-1])

    # NaN beats every number, in the same way for every element that holds it.
    low, high = (
        as_rows(end.nan_to_num(math.inf, math.inf, -math.inf) if end.is_floating_point() else end)
        for end in call.operands[0].interval()
    )
    places = as_rows(torch.arange(indices.numel()).reshape(indices.shape))
    row = torch.empty(indices.numel(), dtype=torch.int64)
    row[places] = torch.arange(len(places))[:, None]
    row = row.reshape(indices.shape)
    wanted_low, wanted_high = low[row, indices], high[row, indices]
    if unordered:
        wanted_low = wanted_low.amin(call["dim"], keepdim=True).expand_as(indices)
        wanted_high = wanted_high.amax(call["dim"], keepdim=True).expand_as(indices)
    arrays = (tensor.numpy().copy() for tensor in (low, high, row, wanted_low, wanted_high))
    return Choice(*arrays, exact_ties_open=ties_open, distinct=call.name in ("topk", "sort"))  # type: ignore[misc]


def _extreme_candidates(choice: Choice, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The first and the last index that would be right, for each element."""
    low, high = (torch.as_tensor(end[choice.row]) for end in (choice.low, choice.high))
    wanted_low, wanted_high = (
        torch.as_tensor(end)[..., None] for end in (choice.wanted_low, choice.wanted_high)
    )
    right = (low <= wanted_high) & (high >= wanted_low)
    if not choice.exact_ties_open:
        right &= (low < high) | (wanted_low < wanted_high)
    candidates = torch.arange(low.shape[-1]).where(right, indices[..., None])
    return candidates.amin(-1), candidates.amax(-1)
