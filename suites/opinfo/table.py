"""Reads PyTorch's OpInfo table."""

import functools
import itertools
import logging
import re
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from etconform.harness.case import Case, NamedCase
from etconform.harness.stages.build import seed_generators
from etconform.harness.tier import Tier

# Of each operator, for the tier that the gate runs.
_BROAD_SAMPLES = 7
_CORE_EVERY, _SMOKE_EVERY = 3, 15

# Operators with no one right output, beside those that the table marks as such.
_UNDEFINED = re.compile(
    r"""(new_)?empty.*|resize_.*              # uninitialised memory
    |as_strided.*|as_strided_scatter          # reads a storage beyond its tensor
    |.*svd.*|pca_lowrank|linalg\.eig(h|vals)?|(linalg\.)?qr|geqrf  # signs and order are free
    |linalg\.(lstsq|ldl_factor|lu_factor).*|(linalg\.)?lu          # so are pivots
    |nn\.functional\.max_unpool.*|put|index_put|index_copy|scatter # writes may collide
    |mode|argsort|kthvalue|(nan)?median       # an index among ties is free
    |.*sparse.*|torch\.ops\..*|jiterator.*    # not dense tensors on a processor
    """,
    re.VERBOSE,
)


@functools.cache
def operators() -> dict[str, Any]:
    """The entries that can be judged, by name."""
    # Importing the table warns that there is no CUDA.
    logging.getLogger("torch.utils.cpp_extension").disabled = True
    from torch.testing._internal.common_methods_invocations import op_db

    named = {".".join(filter(None, (op.name, op.variant_test_name))): op for op in op_db}
    return {
        name: op
        for name, op in sorted(named.items())
        if op.supports_dtype(torch.float32, "cpu") and not _is_random(op)
        if not _UNDEFINED.fullmatch(op.name)
    }


def named_cases() -> list[NamedCase]:
    """The broad tier is spread evenly over each operator's samples."""
    found = []
    for position, name in enumerate(operators()):
        # How many samples an operator has can depend on what is drawn.
        seed_generators(0)
        count = sum(1 for _ in _samples(name))
        broad = {count * step // _BROAD_SAMPLES for step in range(_BROAD_SAMPLES)}
        for sample in range(count):
            tier = Tier.BROAD if sample in broad else Tier.FULL
            if sample == count * 3 // _BROAD_SAMPLES and not position % _CORE_EVERY:
                tier = Tier.CORE if position % _SMOKE_EVERY else Tier.SMOKE
            build = functools.partial(_case, name, sample)
            params = {"sample": str(sample)}
            found.append(NamedCase(f"opinfo/{name}", build, params, tier, packable=True))
    return found


def _is_random(op: Any) -> bool:
    """The table wraps a random operator in a function that seeds it."""
    names = getattr(getattr(op.op, "__code__", None), "co_names", ())
    return bool(op.has_nondeterministic_output) or "wrapper_set_seed" in names


def _samples(name: str) -> Iterator[Any]:
    op = operators()[name]
    # `sample_inputs` would search the whole call stack for a test, each time.
    with warnings.catch_warnings(action="ignore"):
        yield from op.sample_inputs_func(op, "cpu", torch.float32, False)


def _case(name: str, number: int) -> Case:
    sample = next(itertools.islice(itertools.cycle(_samples(name)), number, None))
    return _Sample.case(operators()[name].op, sample, layer=name.startswith("nn.functional."))


class _Sample(torch.nn.Module):
    """One call. Its tensors are inputs, but a layer keeps all but its first as weights."""

    def __init__(self, function: Any, sample: Any, layer: bool) -> None:
        super().__init__()
        self.function = function
        # A size is a tuple that would come back from pytree as a plain one.
        self.leaves, self.structure = pytree.tree_flatten(
            (sample.input, sample.args, sample.kwargs), lambda item: isinstance(item, torch.Size)
        )
        self.inputs: dict[int, torch.Tensor] = {}
        for place, leaf in enumerate(self.leaves):
            if isinstance(leaf, torch.Tensor):
                # Strided inputs have cases of their own, and would all fail for the one reason.
                tensor, self.leaves[place] = leaf.detach().contiguous().clone(), None
                if layer and self.inputs and tensor.is_floating_point():
                    self.register_parameter(f"weight{place}", torch.nn.Parameter(tensor))
                else:
                    self.inputs[place] = tensor

    @classmethod
    def case(cls, function: Any, sample: Any, layer: bool) -> Case:
        module = cls(function, sample, layer)
        return Case(module, list(module.inputs.values()))

    def forward(self, *inputs: torch.Tensor) -> Any:
        given = dict(zip(self.inputs, inputs, strict=True))
        leaves = [
            given[place] if place in given else getattr(self, f"weight{place}", leaf)
            for place, leaf in enumerate(self.leaves)
        ]
        first, args, kwargs = pytree.tree_unflatten(leaves, self.structure)
        returned = self.function(first, *args, **kwargs)
        # The named tuples of `torch.return_types` mean nothing to a program.
        return tuple(returned) if isinstance(returned, tuple) else returned
