"""The `reference` stage: what PyTorch computes for each input set, and with what budget."""

import contextlib
import copy
import itertools
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from etconform.harness.errors import NoReference
from etconform.harness.patches.private import pytree, version_of
from etconform.harness.prepared import is_nothing
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.verdict import budget, usefulness
from etconform.harness.verdict.attention import InBlocks
from etconform.harness.verdict.estimate import Arithmetic, Jumps, precision_of
from etconform.harness.verdict.expected import Expected
from etconform.harness.verdict.precision import Precision
from etconform.harness.verdict.shadow import BudgetError, Shadows, WholeQuantizers

Methods = Mapping[str, Callable[..., Any]]
# Is told the name of each input set, before its call.
Announce = Callable[[str], None]

# A call with this many convolutions and matrix products is that of a deep network.
_DEEP = 8


class DrawsNoise(NoReference):
    """The model draws random numbers."""


def within_range(
    input_sets: Sequence[InputSet], precision: Precision, quantized: bool
) -> list[InputSet]:
    """Leaves out the drawn sets that lie outside the range that a flow claims to handle."""
    return [
        input_set
        for input_set in input_sets
        if input_set.origin != Origin.EXTREME
        or (not quantized and _in_range(input_set.leaves(), precision))
    ]


def _in_range(values: Sequence[Any], precision: Precision) -> bool:
    for tensor in values:
        if not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
            continue
        if precision.finite and not tensor.isfinite().all():
            return False
        if precision.largest < precision_of(tensor.dtype).largest:
            sizes = tensor[tensor.isfinite() & (tensor != 0)].abs()
            if sizes.numel() and (
                sizes.median() < precision.tiny or sizes.max() > precision.largest
            ):
                return False
    return True


def of_eager(
    built: BuiltCase, arithmetic: Arithmetic | None, announce: Announce = lambda name: None
) -> dict[str, list[Expected]]:
    """The module's own `expectations`, from a copy, so that its state is still fresh for export."""
    input_sets = built.input_sets
    while True:
        module = copied(built.module)
        writes = Writes(module)
        expected = expectations(built.methods_of(module), input_sets, arithmetic, announce)
        if all(map(is_nothing, expected.values())):
            raise NoReference(f"{built.main_method} returns nothing to compare")
        left_out = next((call for call in input_sets if call.name not in expected), None)
        if left_out is None or not writes.tensors():
            return _kept_useful(expected, built, input_sets, arithmetic)
        # The program will never see that set, so it must leave no trace in the state.
        input_sets = [call for call in input_sets if call is not left_out]


def _kept_useful(
    expected: dict[str, list[Expected]],
    built: BuiltCase,
    input_sets: Sequence[InputSet],
    arithmetic: Arithmetic | None,
) -> dict[str, list[Expected]]:
    ordinary = list(itertools.takewhile(lambda call: call.origin != Origin.EXTREME, input_sets))
    ordinary = [call for call in ordinary if call.name in expected]
    outputs = (output for call in ordinary for output in expected[call.name])
    if not (arithmetic and arithmetic.was_narrow and any(map(usefulness.needs_limit, outputs))):
        return expected
    careful = expectations(built.methods_of(copied(built.module)), ordinary, arithmetic.careful())
    return expected | {
        name: list(map(usefulness.limited, expected[name], other))
        for name, other in careful.items()
    }


def copied(module: torch.nn.Module, sharing: Iterable[Any] = ()) -> torch.nn.Module:
    """A deep copy that shares what refuses to be copied, such as a lock or an open file."""
    shared = {id(value): value for value in sharing}
    while True:
        try:
            return copy.deepcopy(module, dict(shared))
        except Exception as error:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            *_, value = (f.f_locals["x"] for f in frames if f.f_code is copy.deepcopy.__code__)
            if isinstance(value, torch.nn.Module) or id(value) in shared:
                raise
            # A computed tensor refuses too, such as the weight that weight_norm leaves behind.
            shared[id(value)] = value.detach().clone() if torch.is_tensor(value) else value


def tensors_of(module: torch.nn.Module) -> list[torch.Tensor]:
    attributes = [value for part in module.modules() for value in vars(part).values()]
    return list(filter(torch.is_tensor, (*module.parameters(), *module.buffers(), *attributes)))


class Writes:
    """Tells which tensors of the modules are written, or replaced, from now on."""

    def __init__(self, *modules: torch.nn.Module) -> None:
        self._modules = modules
        # Each is held, so that no new tensor gets its id.
        self._before = {id(t): (t, version_of(t)) for m in modules for t in tensors_of(m)}

    def __contains__(self, tensor: torch.Tensor) -> bool:
        return id(tensor) not in self._before or self._before[id(tensor)][1] != version_of(tensor)

    def tensors(self) -> list[torch.Tensor]:
        return [t for module in self._modules for t in tensors_of(module) if t in self]


def answer(methods: Methods, call: InputSet) -> list[Expected]:
    """To one call, with no budget. It may draw noise."""
    with unfused_kernels():
        changed, returned = _call(methods[call.method], call.copy(), None)
        return list(map(budget.exactly, changed + returned))


def expectations(
    methods: Methods,
    input_sets: Sequence[InputSet],
    arithmetic: Arithmetic | None,
    announce: Announce = lambda name: None,
) -> dict[str, list[Expected]]:
    """For each input set, the inputs that the call changes and then its outputs.

    With no `arithmetic` there are no budgets. An extreme set is left out if PyTorch rejects it,
    or if its values leave the range of the flow or of a wider bound. An explored one is left out
    in the second case, and if rounding alone makes its output unrecognisable.
    """
    shadows = Shadows(arithmetic) if arithmetic else None
    random_state = torch.get_rng_state()
    expected = {}
    # The written tensors themselves go on to later calls, and their shadows with them.
    sources = {(source, output) for call in input_sets for _, source, output in call.carried}
    written: dict[tuple[str, int], torch.Tensor] = {}
    with unfused_kernels():
        for input_set in input_sets:
            announce(input_set.name)
            layers = shadows.layers if shadows else 0
            saturations = arithmetic.saturations if arithmetic else 0
            fed_back = {p: written[s, o] for p, s, o in input_set.carried if (s, o) in written}
            try:
                call = input_set.copy().with_leaves(fed_back)
                changed, returned = _call(methods[input_set.method], call, shadows)
            except BudgetError:
                raise
            except Exception:
                if input_set.origin == Origin.EXTREME:
                    continue
                raise
            if not torch.equal(random_state, torch.get_rng_state()):
                raise DrawsNoise("the model draws random numbers, so it has no one right output")
            outputs, drawn = changed + returned, input_set.origin == Origin.EXTREME
            explored = input_set.origin == Origin.EXPLORED
            if arithmetic and (drawn or explored) and not _in_range(outputs, arithmetic.precision):
                continue
            if arithmetic and (drawn or explored) and arithmetic.saturations > saturations:
                continue
            deep = bool(shadows and not drawn and shadows.layers - layers >= _DEEP)
            try:
                wanted = [expect(output, shadows, deep) for output in outputs]
                if shadows and deep:
                    wanted = _with_signal_limits(wanted, outputs, shadows.arithmetic)
            except NoReference:
                if explored:
                    continue
                raise
            if (drawn or explored) and any(one.unbounded for one in wanted):
                continue
            wanted[: len(changed)] = [replace(one, is_input=True) for one in wanted[: len(changed)]]
            expected[input_set.name] = wanted
            written |= {(s, o): outputs[o] for s, o in sources if s == input_set.name}
    return expected


@contextlib.contextmanager
def restoring(buffers: Iterable[torch.Tensor]) -> Iterator[None]:
    """Puts buffers back afterwards: a module shares them with the program that it came from."""
    saved = [(buffer, buffer.clone()) for buffer in buffers]
    try:
        yield
    finally:
        for buffer, value in saved:
            buffer.detach().copy_(value)


@contextlib.contextmanager
def shadowed(shadows: Shadows | None, nodes: Iterable[torch.fx.Node]) -> Iterator[None]:
    """`nodes` are those that will run, if it is a graph that does."""
    with contextlib.ExitStack() as modes:
        if shadows:
            modes.enter_context(shadows)
            modes.enter_context(InBlocks(shadows))
            if WholeQuantizers.is_needed_by(nodes):
                modes.enter_context(WholeQuantizers(shadows))
        yield


def _call(
    method: Callable[..., Any], call: InputSet, shadows: Shadows | None
) -> tuple[list[Any], list[Any]]:
    """The inputs that it changes, and what it returns."""
    inputs = [leaf for leaf in call.leaves() if isinstance(leaf, torch.Tensor)]
    versions = [version_of(tensor) for tensor in inputs]
    with shadowed(shadows, method.graph.nodes if isinstance(method, torch.fx.GraphModule) else ()):
        returned = method(*call.args, **call.kwargs)
    changed = [t for t, version in zip(inputs, versions, strict=True) if version_of(t) != version]
    return changed, pytree.tree_leaves(returned)


def _with_signal_limits(
    expected: list[Expected], outputs: Sequence[Any], arithmetic: Arithmetic
) -> list[Expected]:
    kept = [
        budget.with_signal_limit(one, output.detach(), arithmetic) if one.budget else one
        for one, output in zip(expected, outputs, strict=True)
    ]
    if not any(kept):
        raise NoReference("rounding alone changes the output past recognition, in PyTorch too")
    return [new or replace(old, weak=True) for new, old in zip(kept, expected, strict=True)]


def expect(output: Any, shadows: Shadows | None, deep: bool = False) -> Expected:
    if shadows is None or not isinstance(output, torch.Tensor):
        return budget.exactly(output)
    if (estimate := shadows.read(output)).jumps == Jumps.UNKNOWN:
        names = ", ".join(sorted(shadows.unrepeatable))
        raise NoReference(f"{names} gives other values each time, so it has no one right output")
    try:
        return budget.expect(output.detach(), estimate, shadows.arithmetic, deep)
    except Exception as error:
        raise BudgetError(f"no budget for an output: {type(error).__name__}: {error}") from error


@contextlib.contextmanager
def unfused_kernels() -> Iterator[None]:
    """Fused kernels hide their sums from the verdict, and vary more between processors."""
    fast_attention = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    has_compiler = "torch._dynamo" in sys.modules
    try:
        with (
            torch.no_grad(),
            torch.backends.mkldnn.flags(False, None, None, None),
            sdpa_kernel(SDPBackend.MATH),
            # Setting it would import the compiler, which nothing has used if it is not there.
            torch.compiler.set_stance("force_eager") if has_compiler else contextlib.nullcontext(),
        ):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_attention)
