"""One call of an ATen operator, which can be made again on other values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from etconform.harness.graph import names
from etconform.harness.patches.private import schema_of
from etconform.harness.verdict.estimate import SAMPLES, Estimate, Jumps, widened

Pick = Callable[[Estimate], torch.Tensor]


class Call:
    """`arguments` are by name, with an `Estimate` in place of each tensor of the `originals`.

    Unless it may `widen`, it runs in their dtypes.
    """

    def __init__(
        self,
        op: Any,
        arguments: Mapping[str, Any],
        originals: Mapping[str, Any],
        widen: bool = True,
    ) -> None:
        self.op, self.originals, self._widen = op, originals, widen
        self.arguments = arguments
        self.name = names.base(op)
        self.operands = list(dict.fromkeys(leaves(list(arguments.values()), Estimate)))
        self.inexact = [operand for operand in self.operands if operand.samples is not None]
        self.jumps = max((operand.jumps for operand in self.inexact), default=Jumps.NONE)

    def __getitem__(self, name: str) -> Any:
        """An argument, with a tensor as its float64 value. None if the operator has no such."""
        value = self.arguments.get(name)
        return value.center if isinstance(value, Estimate) else value

    @property
    def first(self) -> torch.Tensor:
        return self.operands[0].center

    def run(
        self, pick: Pick = lambda value: value.center, /, **overrides: Any
    ) -> list[torch.Tensor]:
        """Runs the operator in float64, on the tensor that `pick` gives for each operand."""
        args, kwargs = [], {}
        for formal in schema_of(self.op).arguments:
            value = overrides.get(formal.name, self.arguments[formal.name])
            value = substitute(value, Estimate, pick)
            if not self._widen:
                value = _narrowed(value, self.originals[formal.name])
            elif isinstance(value, torch.dtype) and value.is_floating_point:
                value = torch.float64
            if is_written(formal):
                value = substitute(value, torch.Tensor, torch.clone)
            if formal.kwarg_only:
                kwargs[formal.name] = value
            else:
                args.append(value)
        returned = self.op(*args, **kwargs)
        return list(map(widened, results_of(self.op, bind(self.op, args, kwargs), returned)))

    def on_originals(self, widen: bool) -> "Call":
        def exact(tensor: torch.Tensor) -> Estimate:
            return Estimate(widened(tensor.detach()))

        arguments = {key: substitute(v, torch.Tensor, exact) for key, v in self.originals.items()}
        return Call(self.op, arguments, self.originals, widen)

    def propagate(self) -> list[Estimate]:
        """The results, with the errors that they inherit and none of their own."""
        centers = self.run()
        if not self.inexact:
            return [Estimate(center) for center in centers]
        samples = [center.new_empty((SAMPLES, *center.shape)) for center in centers]
        for index in range(SAMPLES):
            for rows, result in zip(samples, self._run_sample(index, centers), strict=True):
                rows[index] = result
        return [Estimate(*pair, self.jumps) for pair in zip(centers, samples, strict=True)]

    def _run_sample(self, index: int, centers: list[torch.Tensor]) -> list[torch.Tensor]:
        # A sample can leave the operator's domain, or change a shape that depends on data.
        try:
            results = self.run(lambda value: value.sample(index))
        except (RuntimeError, IndexError):
            return centers
        return results if [r.shape for r in results] == [c.shape for c in centers] else centers


def results_of(op: Any, arguments: Mapping[str, Any], returned: Any) -> list[torch.Tensor]:
    """What it returned. A custom operator does not return what it writes, so that comes too."""
    results = list(leaves(returned, torch.Tensor))
    if op.namespace != "aten":
        written = [
            arguments[formal.name] for formal in schema_of(op).arguments if is_written(formal)
        ]
        results += [t for t in leaves(written, torch.Tensor) if all(t is not r for r in results)]
    return results


def _narrowed(value: Any, original: Any) -> Any:
    if isinstance(value, list):
        return list(map(_narrowed, value, original))
    return value.to(original.dtype) if isinstance(value, torch.Tensor) else value


def is_written(formal: Any) -> bool:
    return formal.alias_info is not None and formal.alias_info.is_write


def bind(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Every argument of a call, by name."""
    return {
        formal.name: args[i] if i < len(args) else kwargs.get(formal.name, formal.default_value)
        for i, formal in enumerate(schema_of(op).arguments)
    }


# ATen's arguments nest only in lists, and pytree would take most of the time on a small case.
def leaves(value: Any, kind: type) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, kind)


def substitute(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list | tuple):
        return [substitute(item, kind, change) for item in value]
    return change(value) if isinstance(value, kind) else value
