"""The `build` stage: makes a case's module and draws its input sets."""

import copy
import enum
import inspect
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from etconform.harness.authoring import drawing
from etconform.harness.authoring.tensors import Size, TensorSpec
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import BadCase
from etconform.harness.executor import STRIDED
from etconform.harness.patches.private import pytree
from etconform.harness.stages import given_model

FORWARD = "forward"


class Origin(enum.Enum):
    GIVEN = "by the case's author"
    ORDINARY = "drawn, with ordinary values"
    EXTREME = "drawn, with extreme or special values"
    EXPLORED = "made up, like those of a user's model"


@dataclass(frozen=True)
class InputSet:
    """One call of one method. `structure` is that of the method's first, where that differs.

    `carried` has its fed-back inputs, as in `PreparedCall`. It holds only for a graph that writes
    the same inputs.
    """

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    method: str = FORWARD
    origin: Origin = Origin.GIVEN
    structure: pytree.TreeSpec | None = None
    carried: tuple[tuple[int, str, int], ...] = ()

    def leaves(self) -> list[Any]:
        """The inputs in the order in which a program takes them: a dict's, by the export's."""
        if self.structure is not None:
            return self.structure.flatten_up_to((self.args, self.kwargs))
        return pytree.tree_leaves((self.args, self.kwargs))

    def shapes(self) -> list[Any]:
        """Of each tensor. Any other input stands for itself."""
        return [getattr(leaf, "shape", leaf) for leaf in self.leaves()]

    def with_leaves(self, by_place: Mapping[int, Any]) -> "InputSet":
        if not by_place:
            return self
        structure = self.structure or pytree.tree_structure((self.args, self.kwargs))
        args, kwargs = structure.unflatten([by_place.get(*p) for p in enumerate(self.leaves())])
        return replace(self, args=args, kwargs=kwargs)

    def copy(self) -> "InputSet":
        """The same call on tensors of its own, for a model that may change them."""
        args, kwargs = pytree.tree_map_only(
            torch.Tensor, lambda tensor: tensor.detach().clone(), (self.args, self.kwargs)
        )
        return replace(self, args=args, kwargs=kwargs)


@dataclass(frozen=True)
class BuiltCase:
    """A built case. Each method is exported with its first input set, or `exported_with`.

    Attributes:
        is_quantized: Whether the module came so.
        explore_seed: For the calls that are made up. None if there are to be none.
        calibrates_on_explored: Whether a quantizer with no `calibration` observes those too.
        defers_budgets: Whether theirs may wait until they are needed. A stored program's cannot.
        amend: For an experiment: is given the `Model` with its graphs, and gives another.
    """

    module: torch.nn.Module
    input_sets: list[InputSet]
    dynamic_shapes: Callable[[InputSet], Any] = lambda example: None
    calibration: list[InputSet] | None = None
    gives_scores: bool = False
    is_quantized: bool = False
    exported_with: Mapping[str, InputSet] = field(default_factory=dict)
    explore_seed: int | None = None
    calibrates_on_explored: bool = False
    defers_budgets: bool = False
    metric: Callable[[Any, Any], Any] | None = None
    amend: Callable[[Any], Any] | None = None

    def methods_of(self, module: torch.nn.Module) -> dict[str, Callable[..., Any]]:
        return {n: module if n == FORWARD else getattr(module, n) for n in self.examples}

    @property
    def examples(self) -> dict[str, InputSet]:
        examples = dict(self.exported_with)
        for input_set in self.input_sets:
            examples.setdefault(input_set.method, input_set)
        return examples

    @property
    def main_method(self) -> str:
        return _main(self.input_sets).method

    @property
    def elements(self) -> int:
        """Of the weights and the first inputs: a measure of size."""
        operands = (*self.module.parameters(), *self.module.buffers(), *self.input_sets[0].leaves())
        return sum(operand.numel() for operand in operands if isinstance(operand, torch.Tensor))


def seed_generators(seed: int) -> None:
    """Every one that a case may use."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)


def build(named_case: NamedCase, run_seed: int) -> BuiltCase:
    seed_generators(named_case.seed(run_seed))
    case = named_case.build()
    # ExecuTorch cannot serialize a write to a buffer of a value that needs a gradient.
    module = given_model.evaluating(_module(case)).requires_grad_(False)
    operands = (tuple(item for item in case.inputs if not _is_weight(item)), dict(case.kwargs))
    input_sets = list(_in_first_order(_input_sets(case, operands)))
    for name in {call.method for call in input_sets}:
        if not callable(getattr(module, name, None)):
            raise BadCase(f"the case calls {name!r}, which the model lacks")
    main = _main(input_sets)
    for at, name in enumerate(case.names):
        input_sets[at] = replace(input_sets[at], name=name)
    calibration = None
    if case.calibration_inputs is not None:
        calibration = [
            InputSet("calibration", _drawn(args), main.kwargs, main.method)
            for args in case.calibration_inputs
        ]
    shapes = _shapes_by_method(case.dynamic_shapes, module, main)

    def dynamic_shapes(example: InputSet) -> Any:
        if (given := shapes.get(example.method)) or example.method != FORWARD:
            return given or None
        declared = _declared_shapes(operands, example)
        return declared or given_model.exported_shapes(module, example.leaves())

    quantized = given_model.is_quantized(module)
    parts = module, input_sets, dynamic_shapes, calibration, case.gives_scores, quantized
    return BuiltCase(*parts, metric=case.metric)


def _main(calls: Sequence[InputSet]) -> InputSet:
    """The first call of `forward`, or else the first of all."""
    return next((call for call in calls if call.method == FORWARD), calls[0])


def _shapes_by_method(shapes: Any, module: torch.nn.Module, main: InputSet) -> Mapping[str, Any]:
    """A dict's keys are methods, unless they are arguments of the main one."""
    if isinstance(shapes, dict):
        arguments = {*inspect.signature(getattr(module, main.method)).parameters, *main.kwargs}
        others = shapes.keys() - arguments
        if others and all(callable(getattr(module, name, None)) for name in shapes):
            return shapes
    if isinstance(module, _Function) and _has_one_for_each_argument(shapes, main):
        # Export sees the wrapper's `*inputs` as one argument.
        return {main.method: {"inputs": tuple(shapes)}}
    return {main.method: shapes}


def _has_one_for_each_argument(shapes: Any, call: InputSet) -> bool:
    if call.kwargs or not isinstance(shapes, list | tuple) or len(shapes) != len(call.args):
        return False
    axes = (axis for shape in shapes if isinstance(shape, list | tuple) for axis in shape)
    return not any(isinstance(axis, dict | list | tuple) for axis in axes)


class _Function(torch.nn.Module):
    """Calls a function with the case's weights in their places among the inputs."""

    def __init__(self, function: Callable[..., Any], operands: Sequence[Any]) -> None:
        super().__init__()
        self.function = function
        self.weight_names = [
            f"weight{i}" if _is_weight(o) else None for i, o in enumerate(operands)
        ]
        for name, operand in zip(self.weight_names, operands, strict=True):
            if name and operand.dtype.is_floating_point:
                self.register_parameter(name, torch.nn.Parameter(drawing.draw(operand)))
            elif name:
                self.register_buffer(name, drawing.draw(operand))

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        given = iter(inputs)
        operands = [getattr(self, name) if name else next(given) for name in self.weight_names]
        return self.function(*operands, **kwargs)


def _is_weight(operand: Any) -> bool:
    return isinstance(operand, TensorSpec) and operand.is_weight


def _module(case: Case) -> torch.nn.Module:
    if isinstance(case.model, torch.export.ExportedProgram):
        return case.model.module(check_guards=False)
    if isinstance(case.model, torch.nn.Module) and not any(map(_is_weight, case.inputs)):
        return case.model
    return _Function(case.model, case.inputs)


def _specs(operands: Any) -> list[TensorSpec]:
    return [leaf for leaf in pytree.tree_leaves(operands) if isinstance(leaf, TensorSpec)]


def _sizes(operands: Any) -> dict[str, Size]:
    return {s.name: s for spec in _specs(operands) for s in spec.shape if isinstance(s, Size)}


def _drawn(operands: Any, sizes: Mapping[str, int] | None = None) -> tuple[Any, ...]:
    return pytree.tree_map_only(TensorSpec, lambda s: drawing.draw(s, sizes), tuple(operands))


def _input_sets(case: Case, operands: tuple[Any, Any]) -> Iterator[InputSet]:
    has_specs = bool(_specs(operands))
    first = InputSet("normal" if has_specs else "inputs", *_drawn(operands))
    if case.inputs or not case.calls:
        yield first
    for number, args in enumerate(case.more_inputs):
        yield InputSet(f"more_inputs[{number}]", _drawn(args), first.kwargs)
    for method, args in case.methods.items():
        yield InputSet(f"{method}()", _drawn(args), method=method)
    for number, (method, args) in enumerate(case.calls):
        kwargs = first.kwargs if method == FORWARD else {}
        yield InputSet(f"calls[{number}] {method}", _drawn(args), kwargs, method)
    if not has_specs:
        return
    if case.styles is None:
        yield from _ordinary_sets(operands, first)
    for name in drawing.STYLES if case.styles is None else case.styles:
        if styled := _styled(operands, drawing.STYLES[name]):
            yield InputSet(name, styled[0], styled[1], origin=Origin.EXTREME)


def _in_first_order(input_sets: Iterable[InputSet]) -> Iterator[InputSet]:
    structures: dict[str, pytree.TreeSpec] = {}
    for call in input_sets:
        if call.origin == Origin.GIVEN:
            structure = pytree.tree_structure((call.args, call.kwargs))
            if structure != (first := structures.setdefault(call.method, structure)):
                call = replace(call, structure=first)
        yield call


def _ordinary_sets(operands: tuple[Any, Any], first: InputSet) -> Iterator[InputSet]:
    """These come first: a model with state would carry a NaN into every later set."""
    ordinary = {"second": _drawn(operands)}
    if sizes := _sizes(operands).values():
        ordinary["largest"] = _drawn(operands, {s.name: s.high for s in sizes})
        ordinary["between"] = _drawn(operands, {s.name: (s.example + s.high) // 2 for s in sizes})
        ordinary["smallest"] = _drawn(operands, {s.name: s.low for s in sizes})
    strided = pytree.tree_map_only(torch.Tensor, drawing.strided, _drawn(operands))
    if any(
        isinstance(t, torch.Tensor) and not t.is_contiguous() for t in pytree.tree_leaves(strided)
    ):
        ordinary[STRIDED] = strided
    ordinary["again"] = copy.deepcopy((first.args, first.kwargs))
    for name, (args, kwargs) in ordinary.items():
        yield InputSet(name, args, kwargs, origin=Origin.ORDINARY)


def _styled(operands: Any, style: drawing.Style) -> tuple[Any, ...] | None:
    """The operands in that style, unless it applies to none of them."""
    applied = False

    def draw(spec: TensorSpec) -> torch.Tensor:
        nonlocal applied
        styled = drawing.draw_styled(spec, style)
        applied |= styled is not None
        return drawing.draw(spec) if styled is None else styled

    drawn = pytree.tree_map_only(TensorSpec, draw, operands)
    return drawn if applied else None


def _declared_shapes(operands: Any, example: InputSet) -> Any:
    """What `torch.export` needs to know of the specs' dynamic dimensions."""
    dims = {}
    for name, size in _sizes(operands).items():
        dim = torch.export.Dim(name, min=size.low, max=size.high)
        dims[name] = dim if size.multiple == 1 else size.multiple * dim
    if not dims:
        return None
    shapes = torch.export.ShapesCollection()
    for spec, tensor in zip(pytree.tree_leaves(operands), example.leaves(), strict=True):
        if isinstance(spec, TensorSpec):
            shapes[tensor] = {
                i: dims[s.name] for i, s in enumerate(spec.shape) if isinstance(s, Size)
            }
    return shapes
