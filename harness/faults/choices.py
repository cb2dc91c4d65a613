"""The ways to choose nodes to keep out of a delegate, or in float. Each gives a reason, or none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from etconform.harness.errors import UsageError
from etconform.harness.faults import catalogue
from etconform.harness.faults.fault import Fault

if TYPE_CHECKING:
    from etconform.harness.graph.op import Op


@dataclass(frozen=True)
class Nodes:
    """By their names in the exported graph, such as `linear_1`."""

    names: tuple[str, ...]

    def __call__(self, ops: Sequence["Op"], delegate: str | None) -> list[str]:
        return ["it was named" if op.node.name in self.names else "" for op in ops]


@dataclass(frozen=True)
class Operators:
    """Every use of these, such as `exp`, in what other operators decompose into too."""

    names: tuple[str, ...]

    def __call__(self, ops: Sequence["Op"], delegate: str | None) -> list[str]:
        return ["its operator was named" if op.is_a(*self.names) else "" for op in ops]


@dataclass(frozen=True)
class KnownFaults:
    """Those that a catalogue's faults match: the named ones, or else all that are wanted."""

    folders: tuple[Path, ...]
    extremes: bool = False
    names: tuple[str, ...] | None = None

    def of(self, delegate: str | None) -> list[Fault]:
        """A partitioner that does not say its backend gets the faults of all."""
        return [
            fault
            for fault in catalogue.faults(self.folders)
            if fault.is_avoidable
            and delegate in (None, *fault.delegates)
            and (
                self.extremes or not fault.is_extreme
                if self.names is None
                else fault.name in self.names
            )
        ]

    def __call__(self, ops: Sequence["Op"], delegate: str | None) -> list[str]:
        faults = self.of(delegate)
        matched = (next((fault for fault in faults if matches(fault, op)), None) for op in ops)
        return [
            self._reason(fault, op) if fault else "" for fault, op in zip(matched, ops, strict=True)
        ]

    def _reason(self, fault: Fault, op: "Op") -> str:
        listed = catalogue.faults(self.folders)
        beneath = [f for f in listed if not (f.delegate or f.is_extreme or f.in_float)]
        also = ", ".join(other.name for other in beneath if matches(other, op))
        caution = f" Check the result, since the portable kernels may have {also} there."
        return f"{fault.name}: {fault.summary}{caution if also else ''}"


@dataclass(frozen=True)
class QuantizingFaults:
    """Those that a catalogue's faults want in float, since quantizing goes wrong there."""

    folders: tuple[Path, ...]

    def __call__(self, ops: Sequence["Op"], delegate: str | None) -> list[str]:
        listed = catalogue.faults(self.folders)
        faults = [replace(fault, condition=fault.in_float) for fault in listed if fault.in_float]
        matched = (next((fault for fault in faults if matches(fault, op)), None) for op in ops)
        return [f"{fault.name}: {fault.summary}" if fault else "" for fault in matched]


def matches(fault: Fault, op: "Op") -> bool:
    try:
        return bool(fault.condition(op))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"the condition of {fault.name} failed on {op.node}: {cause}") from error
