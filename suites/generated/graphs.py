"""Random graphs of the specs' operators, with fan-out, shared weights and either layout."""

import random
from dataclasses import dataclass, replace

import torch
from torch.utils import _pytree as pytree

from etconform.harness.authoring import drawing
from etconform.harness.authoring.tensors import ANY, TensorSpec
from etconform.harness.case import Case
from etconform.harness.limits import Limits
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.samples import SPECS
from etconform.suites.generated.spec import Call

# Delegates take these and fuse them, so most steps are one of them.
_COMMON = """
    convolution.default convolution.default convolution.default linear.default linear.default
    add.Tensor sub.Tensor mul.Tensor maximum.default relu.default hardtanh.default clamp.default
    sigmoid.default tanh.default gelu.default hardswish.default leaky_relu.default prelu.default
    max_pool2d.default avg_pool2d.default mean.dim amax.default _softmax.default
    _native_batch_norm_legit_no_training.default permute.default view.default slice.Tensor
    cat.default constant_pad_nd.default upsample_bilinear2d.vec
"""
# These see strides, which a program does not keep, or give values that are not defined.
_UNCHAINABLE = ("as_strided", "resize_", "empty", "_embedding_bag")
_BY_NAME = {spec.name: spec for spec in SPECS}
CHAINABLE = [s for s in SPECS if torch.float32 in s.dtypes and not s.name.startswith(_UNCHAINABLE)]
_FEWEST, _MOST = 2, 10
_LARGEST_VALUE = 1e4


@dataclass(frozen=True)
class _Step:
    """`reads` are places in the graph's list of values, and `writes` is the next free one."""

    call: Call
    reads: tuple[int, ...]
    writes: int


class _Graph:
    """Grows a step at a time. Eager, on example values, says which steps fit."""

    def __init__(self, seed: str, limits: Limits) -> None:
        self._random, self._limits = random.Random(seed), limits
        self.steps: list[_Step] = []
        self.operands: dict[int, TensorSpec] = {}
        self._examples: list[torch.Tensor] = []
        draw = self._draw()
        image = limits.min_rank <= 4 <= limits.max_rank and draw.one_of(True, True, False)
        first = draw.tensor(draw.shape(4) if image else draw.shape())
        self._flowing = [self._add(replace(first, channels_last=image and self._chance(0.25)))]
        length = self._random.randint(_FEWEST, _MOST)
        while len(self.steps) < length:
            before = len(self._examples)
            if not self._extend():
                del self._examples[before:]
                self.operands = {at: spec for at, spec in self.operands.items() if at < before}

    def __call__(self, *operands: torch.Tensor) -> list[torch.Tensor]:
        values = dict(zip(self.operands, operands, strict=True))
        for step in self.steps:
            values[step.writes] = _first(step.call(*(values[at] for at in step.reads)))
        read = {at for step in self.steps for at in step.reads}
        return [values[step.writes] for step in self.steps if step.writes not in read]

    def _extend(self) -> bool:
        source = self._random.choice(self._flowing) if self._chance(0.3) else self._flowing[-1]
        try:
            call, reads = self._again(source) or self._fresh(source)
            result = _first(call(*(self._examples[at] for at in reads)))
        except Exception:
            return False
        if source not in reads or not self._usable(result):
            return False
        self._examples.append(result)
        self._flowing.append(len(self._examples) - 1)
        self.steps.append(_Step(call, reads, self._flowing[-1]))
        return True

    def _again(self, source: int) -> tuple[Call, tuple[int, ...]] | None:
        """An earlier layer, with the same weights, on another value."""
        layers = [
            step
            for step in self.steps
            if step.reads[0] != source
            and self._examples[step.reads[0]].shape == self._examples[source].shape
            and any(at in self.operands for at in step.reads[1:])
        ]
        if not layers or not self._chance(0.3):
            return None
        step = self._random.choice(layers)
        return step.call, (source, *step.reads[1:])

    def _fresh(self, source: int) -> tuple[Call, tuple[int, ...]]:
        common = _BY_NAME[self._random.choice(_COMMON.split())]
        spec = common if self._chance(0.75) else self._random.choice(CHAINABLE)
        given = TensorSpec(tuple(self._examples[source].shape))
        call = spec.draw(self._draw(), first=given)
        first, *rest = call.operands()
        if first != given:
            raise ValueError("the operator is choosy about its first operand")
        return call, (source, *map(self._operand, rest))

    def _operand(self, spec: TensorSpec) -> int:
        """A value that the graph has already, a weight too, or else a new one."""
        fitting = [
            at
            for at, example in enumerate(self._examples)
            if (tuple(example.shape), example.dtype, ANY) == (spec.shape, spec.dtype, spec.values)
        ]
        if fitting and self._chance(0.6):
            return self._random.choice(fitting)
        return self._add(replace(spec, is_weight=spec.is_weight or self._chance(0.5)))

    def _add(self, spec: TensorSpec) -> int:
        self.operands[len(self._examples)] = spec
        self._examples.append(drawing.draw(spec))
        return len(self._examples) - 1

    def _usable(self, result: object) -> bool:
        return (
            isinstance(result, torch.Tensor)
            and result.dtype == torch.float32
            and 0 < result.numel() <= 4 * self._limits.max_elements
            and bool(result.abs().max() < _LARGEST_VALUE)
        )

    def _draw(self) -> Draw:
        seed = str(self._random.getrandbits(64))
        return Draw(seed, torch.float32, self._limits, boundary=self._chance(0.2))

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def case(sample: int, limits: Limits) -> Case:
    # The harness has seeded `random` from the run's seed. An empty graph could never grow.
    seed = f"{random.getrandbits(64)} {sample}"
    graph = _Graph(seed, replace(limits, min_size=max(1, limits.min_size)))
    return Case(graph, list(graph.operands.values()), styles=[])


def _first(outputs: object) -> torch.Tensor:
    return pytree.tree_leaves(outputs)[0]
