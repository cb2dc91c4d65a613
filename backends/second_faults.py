"""For tests: a second fault beside a catalogue's, or in its node, on any flow.

It is planted in what the runtime gives back, so it needs to know nothing of the backend.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np
import torch

from etconform.harness import execute
from etconform.harness.case import NamedCase
from etconform.harness.failure import Failure
from etconform.harness.faults.masking import KEPT_OUT
from etconform.harness.result import Result
from etconform.harness.stages import export
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.verdict.expected import Output

# A case's name ends with one of these.
ANOTHER, SAME = "in_another_node", "in_the_same_node"
# The other node is known by the shape of its result.
_SHAPE = (1, 7, 11)


def case(reproducer: NamedCase, name: str, node: str) -> NamedCase:
    change = _with_another_node if node == ANOTHER else _with_ordinary_calls
    return replace(reproducer, base_name=name, change=change, explores=False)


@contextlib.contextmanager
def planted(flow: str) -> Iterator[None]:
    """In the processes that are forked from this one. Blame tries other flows, which are right."""
    run_program = execute.run_program

    def faulty(prepared: Any, executor: Any, tracker: Any, *more: Any) -> Iterator[execute.Ran]:
        for call, outputs in run_program(prepared, executor, tracker, *more):
            if tracker.facts.flow == flow and not isinstance(outputs, Failure):
                outputs = [_spoilt(o) if _is_hit(o, tracker.facts) else o for o in outputs]
            yield call, outputs

    with mock.patch.object(execute, "run_program", faulty):
        yield


def _is_hit(output: Output, facts: Result) -> bool:
    if facts.case.endswith(ANOTHER):
        return output.values.shape == _SHAPE
    is_kept_out = any(why.startswith(KEPT_OUT) for why in facts.undelegated_reasons.values())
    return facts.case.endswith(SAME) and not is_kept_out


def _spoilt(output: Output) -> Output:
    values = output.values
    if values.dtype == bool:
        return replace(output, values=~values)
    size = np.abs(values[np.isfinite(values)]).max(initial=0) if values.dtype.kind == "f" else 31
    return replace(output, values=np.asarray(values + (2 * size + 1)).astype(values.dtype))


def _with_another_node(built: BuiltCase) -> BuiltCase:
    """Each method also takes a tensor, and negates it."""

    def method(name: str) -> Callable[..., Any]:
        return lambda self, extra, *args, **kwargs: (
            built.methods_of(self.inner)[name](*args, **kwargs),
            extra.neg(),
        )

    def extended(call: InputSet) -> InputSet:
        return replace(call, args=(torch.randn(_SHAPE), *call.args))

    def dynamic_shapes(call: InputSet) -> Any:
        inner = replace(call, args=call.args[1:])
        function = getattr(built.module, call.method)
        return export.by_tensor(built.dynamic_shapes(inner), function, inner)

    module = type("Beside", (torch.nn.Module,), {name: method(name) for name in built.examples})()
    module.inner, module.training = built.module, False
    return replace(
        built,
        module=module,
        input_sets=list(map(extended, built.input_sets)),
        calibration=built.calibration and list(map(extended, built.calibration)),
        dynamic_shapes=dynamic_shapes,
    )


def _with_ordinary_calls(built: BuiltCase) -> BuiltCase:
    """The reproducer's own may have only such values as its fault can make anything of."""
    first = built.input_sets[0]

    def like(leaf: Any, sign: int) -> Any:
        if not torch.is_tensor(leaf):
            return leaf
        if not leaf.is_floating_point():
            return torch.full_like(leaf, max(sign, 0))
        values = torch.linspace(0.5, 1.5, leaf.numel()).view(leaf.shape)
        return torch.empty_like(leaf).copy_(sign * values)

    calls = [
        replace(
            first.with_leaves({at: like(leaf, sign) for at, leaf in enumerate(first.leaves())}),
            name=name,
            origin=Origin.EXTREME,
        )
        for name, sign in (("positive", 1), ("negative", -1))
    ]
    calibration = built.calibration or [c for c in built.input_sets if c.method == first.method]
    return replace(built, input_sets=[*built.input_sets, *calls], calibration=calibration)
