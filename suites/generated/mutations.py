"""Makes models for the fuzzer, and changes them. A seed says all about either."""

import random
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from etconform.harness.fuzzer.model import Method, Model, Ref, Step
from etconform.harness.limits import Limits
from etconform.suites.generated import blocks
from etconform.suites.generated.draft import Draft

_Option = TypeVar("_Option")
Mutation = Callable[[Draft], None]

_TRIES = 8


def fresh_model(seed: str, limits: Limits) -> Model | None:
    chooser = random.Random(seed)
    if not (model := _applied(_start, None, chooser, limits)):
        return None
    for _ in range(chooser.randint(1, 4)):
        block = _weighted(blocks.BLOCKS, chooser)
        model = _applied(_growing(block, at_an_end=0.8), model, chooser, limits) or model
    for _ in range(chooser.randint(0, 2)):
        model = _applied(_weighted(_OF_STRUCTURE, chooser), model, chooser, limits) or model
    return model


def mutant(parent: Model, seed: str, limits: Limits) -> Model | None:
    chooser, model = random.Random(seed), parent
    for _ in range(chooser.randint(2, 4)):
        mutation = _growing(_weighted(blocks.BLOCKS, chooser), at_an_end=0.4)
        if chooser.random() < 0.6:
            mutation = _weighted(_OF_STRUCTURE | _OF_STEPS, chooser)
        model = _applied(mutation, model, chooser, limits) or model
    return None if model is parent else model


def _applied(
    mutation: Mutation, model: Model | None, chooser: random.Random, limits: Limits
) -> Model | None:
    for _ in range(_TRIES):
        try:
            mutation(draft := Draft(model, chooser, limits))
            if (made := draft.finished()) != model:
                return made
        except Exception:
            # It does not fit: eager rejects it, or the model lacks what it would change.
            continue
    return None


def _weighted(weights: Mapping[_Option, int], chooser: random.Random) -> _Option:
    return chooser.choices(list(weights), list(weights.values()))[0]


def _start(d: Draft) -> None:
    """Rows of features, a sequence or an image, most often in a batch of one."""
    limits, width, side = d.limits, d.one_of(*blocks.WIDTHS[2:]), d.one_of(3, 4, 5, 6, 8)
    batch = d.one_of(1, 1, 1, 2, 3)
    image = (batch, min(width, 8), side, d.one_of(side, side + 1))
    shape = d.one_of((batch, width), (side, width), (batch, side, width), image, image, image)
    fits = limits.min_rank <= len(shape) <= limits.max_rank and all(
        max(1, limits.min_size) <= size <= limits.max_size for size in shape
    )
    if not fits or d.chance(0.1):
        shape = d.draw().shape(least=1)
    x = d.tensor("input", shape, scale=d.scale(), channels_last=len(shape) == 4 and d.chance(0.15))
    d.returning(d.one_of(blocks.layer, blocks.layer, blocks.activation, blocks.any_operator)(d, x))


def _growing(block: blocks.Block, at_an_end: float) -> Mutation:
    def grow(d: Draft) -> None:
        ends = d.floats([name for method in d.methods for name in method.returns])
        x = d.one_of(*(ends if d.chance(at_an_end) else d.activations()))
        readers, count = d.readers(x), len(d.steps)
        y = block(d, x)
        if not any(x.name in step.reads for step in d.steps[count:]):
            d.returning(y)
        elif readers and d.shape(y) == d.shape(x) and d.chance(0.7):
            d.redirect(x, y, readers)
        else:
            d.returning(y, instead_of=x)

    return grow


def _operand(d: Draft) -> tuple[Step, Ref]:
    """A float in any place of any step, but of a layer or a product as often as not."""
    heavy = [s for s in d.steps if s.operator.startswith((*blocks.LAYERS, "matmul", "scaled_dot"))]
    step = d.one_of(*(heavy if heavy and d.chance(0.5) else d.steps))
    return step, d.one_of(*d.floats(step.reads))


def with_state(d: Draft) -> None:
    """An operand becomes a buffer, which its own method writes or an earlier one does."""
    step, operand = _operand(d)
    declared = d.tensors.get(operand.name)
    if declared:
        like = replace(declared, dynamic=None, channels_last=False)
        state = d.declare(replace(like, role="state", seed=d.seed()))
        value = d.declare(replace(like, role="input", seed=d.seed()))
        if not declared.bounds and d.chance(0.5):
            value = d.one_of(blocks.layer, blocks.activation)(d, value)
    else:
        state, value = d.tensor("state", d.shape(operand), operand), operand
    d.redirect(operand, state, [step])
    written = _write(d, state, value)
    if d.chance(0.65):
        returns = (value.name,) if value.name not in d.tensors and d.chance(0.3) else ()
        d.methods.insert(0, Method(returns, (written.name,)))
        return
    if d.shape(written) == d.shape(state) and d.chance(0.5):
        # As a cache is: written, and then read.
        d.redirect(state, written, [other for other in d.steps if other.name == step.name])
    d.methods[-1] = replace(d.methods[-1], writes=(*d.methods[-1].writes, written.name))


def _write(d: Draft, state: Ref, value: Ref) -> Ref:
    shape = d.shape(state)
    way = d.one_of("copy_", "copy_", "copy_", "add_.Tensor", "slice", "index")
    if way not in ("slice", "index"):
        return d.call(way, state, value)
    axis = d.random.randrange(len(shape))
    part = d.call("slice.Tensor", value, axis, 0, 1)
    if way == "slice":
        return d.call("copy_", d.call("slice.Tensor", state, axis, 0, 1), part)
    position = d.tensor("input", (1,), dtype="int64", bounds=(0.0, shape[axis] - 1.0))
    return d.call("index_copy_", state, axis, position, part)


def with_another_method(d: Draft) -> None:
    """It shares layers with the others."""
    x = d.one_of(*d.activations())
    y = d.one_of(blocks.tied, blocks.layer, blocks.activation)(d, x)
    d.methods.insert(0, Method((y.name,)))


def with_tied_layers(d: Draft) -> None:
    _growing(blocks.tied, at_an_end=0.5)(d)


def with_a_dynamic_size(d: Draft) -> None:
    """Of one input, or of all that have this size there."""
    inputs = {name: tensor for name, tensor in d.tensors.items() if tensor.role == "input"}
    shape = inputs[chosen := d.one_of(*inputs)].shape
    axis, together = d.one_of(*(at for at, size in enumerate(shape) if size > 1)), d.chance(0.7)
    for name, tensor in inputs.items():
        if name == chosen or (together and tensor.shape[axis : axis + 1] == (shape[axis],)):
            d.tensors[name] = replace(tensor, dynamic=axis)


def with_shared_outputs(d: Draft) -> None:
    """One more output: another again, a value that a step reads too, or a view of either."""
    x = d.one_of(*(d.floats(d.methods[-1].returns) if d.chance(0.5) else d.activations()))
    d.returning(blocks.view(d, x) if d.chance(0.5) else x)


def _with_another_scale(d: Draft) -> None:
    tensor = d.tensors[name := d.one_of(*d.tensors)]
    d.tensors[name] = replace(tensor, scale=float(f"{tensor.scale * d.scale():.3g}"))


def _with_another_layout(d: Draft) -> None:
    for name, tensor in d.tensors.items():
        if tensor.role == "input" and len(tensor.shape) == 4:
            d.tensors[name] = replace(tensor, channels_last=not tensor.channels_last)


def _with_another_precision(d: Draft) -> None:
    other = {"float32": "float16", "float16": "float32"}
    d.tensors = {n: replace(t, dtype=other.get(t.dtype, t.dtype)) for n, t in d.tensors.items()}


def _with_another_role(d: Draft) -> None:
    tensor = d.tensors[name := d.one_of(*d.tensors)]
    role = "weight" if tensor.role == "input" else "input"
    d.tensors[name] = replace(tensor, role=role, dynamic=None)


def _with_another_operand(d: Draft) -> None:
    """A value that the model has already, or a weight that is computed."""
    step, operand = _operand(d)
    fitting = [v for v in d.floats(list(d.examples)) if d.shape(v) == d.shape(operand)]
    if operand.name in d.tensors and d.chance(0.4):
        fitting = [d.one_of(blocks.scaling, blocks.view)(d, operand)]
    d.redirect(operand, d.one_of(*fitting), [step])


def _with_another_argument(d: Draft) -> None:
    def near(value: Any) -> Any:
        if isinstance(value, list):
            at = d.random.randrange(len(value))
            return [*value[:at], near(value[at]), *value[at + 1 :]]
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return value + d.one_of(-1, 1)
        return value * d.one_of(0.5, 2) if isinstance(value, float) else value

    step = d.steps[at := d.random.randrange(len(d.steps))]
    args, place = list(step.args), d.random.randrange(1, len(step.args))
    is_bias = place == 2 and step.operator.startswith(blocks.LAYERS)
    args[place] = None if is_bias else near(args[place])
    d.steps[at] = replace(step, args=args)


def _without_a_step(d: Draft) -> None:
    step = d.one_of(*d.steps)
    result, operand = Ref(step.name), d.floats(step.reads)[0]
    d.redirect(result, operand, d.steps)
    if any(step.name in method.returns for method in d.methods):
        d.returning(operand, instead_of=result)


# How often each is chosen.
_OF_STRUCTURE: dict[Mutation, int] = {
    with_state: 4,
    with_another_method: 1,
    with_tied_layers: 3,
    with_a_dynamic_size: 3,
    with_shared_outputs: 2,
}
_OF_STEPS: dict[Mutation, int] = {
    _with_another_scale: 1,
    _with_another_layout: 1,
    _with_another_precision: 1,
    _with_another_role: 2,
    _with_another_operand: 2,
    _with_another_argument: 3,
    _without_a_step: 4,
}
