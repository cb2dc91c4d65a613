"""Watches and steers ExecuTorch's lowering from inside, where it offers no hook.

They patch methods, since a user may have imported ExecuTorch's functions by name.
"""

import contextlib
import inspect
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from executorch.exir import EdgeProgramManager

from etconform.harness.patches import private

_MANAGER = "executorch.exir:EdgeProgramManager"
# With the parameters that are read from their frames.
_ENTRIES = {"to_edge": {"programs"}, "to_edge_transform_and_lower": {"programs", "partitioner"}}
_REFUSALS = (
    "executorch.exir.backend.utils:WhyNoPartition.__call__",
    "executorch.exir.backend.utils:WhyNoPartitionReporter.report_reject",
)


@dataclass(frozen=True)
class LoweringCall:
    """A call into ExecuTorch that is under way.

    Attributes:
        frame: It tells one call from another.
        programs: By method, if it is a call of `to_edge` or `to_edge_transform_and_lower`.
        manager: The `EdgeProgramManager`, if it is a call of one's method.
        partitioner: As ExecuTorch takes it: one or a list, for all methods or by method.
    """

    frame: FrameType
    programs: dict[str, Any] | None
    manager: Any
    partitioner: Any


def lowering_calls() -> list[LoweringCall]:
    """Those on the stack, outermost first. A backend may lower graphs of its own within one."""
    module, calls = EdgeProgramManager.__module__, []
    for name in _ENTRIES:
        private.find(f"{module}:{name}")
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__") != module:
            continue
        name, variables = frame.f_code.co_name, frame.f_locals
        if name in _ENTRIES:
            if lacking := ", ".join(sorted(_ENTRIES[name] - variables.keys())):
                raise private.absent(f"{module}:{name}({lacking})", "it has no such parameter")
            given = variables["programs"]
            programs = dict(given) if isinstance(given, dict) else {"forward": given}
            calls.append(LoweringCall(frame, programs, None, variables.get("partitioner")))
        elif isinstance(manager := variables.get("self"), EdgeProgramManager):
            calls.append(LoweringCall(frame, None, manager, variables.get("partitioner")))
    return calls[::-1]


@contextlib.contextmanager
def watching_managers(
    created: Callable[[Any], None], serializing: Callable[[Any, Callable[[], Any]], Any]
) -> Iterator[None]:
    """`created` is given each new `EdgeProgramManager`.

    `serializing` stands in for its `to_executorch`. It is given the manager, and the real call.
    """

    def after_creating(create: Any) -> Any:
        def initialise(edge: Any, *args: Any, **kwargs: Any) -> None:
            create(edge, *args, **kwargs)
            created(edge)

        return initialise

    def around_serializing(finish: Any) -> Any:
        return lambda edge, *args, **kwargs: serializing(
            edge, lambda: finish(edge, *args, **kwargs)
        )

    with (
        private.patched(f"{_MANAGER}.__init__", after_creating),
        private.patched(f"{_MANAGER}.to_executorch", around_serializing),
    ):
        yield


@contextlib.contextmanager
def wrapping_partitioners(wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Each partitioner that reaches ExecuTorch goes through `wrap`, and so may what that gave."""

    def before_decomposing(begin: Any) -> Any:
        def beginning(partitioner: dict[str, list[Any]], *args: Any, **kwargs: Any) -> Any:
            # In place, since the caller partitions with this dict afterwards.
            partitioner.update({name: list(map(wrap, row)) for name, row in partitioner.items()})
            return begin(partitioner, *args, **kwargs)

        return beginning

    def before_partitioning(to_backend: Any) -> Any:
        def partitioning(edge: Any, partitioner: Any) -> Any:
            if isinstance(partitioner, dict):
                return to_backend(edge, {name: wrap(one) for name, one in partitioner.items()})
            return to_backend(edge, wrap(partitioner))

        return partitioning

    with (
        private.patched(private.BEGIN_LOWERING, before_decomposing),
        private.patched(f"{_MANAGER}.to_backend", before_partitioning),
    ):
        yield


@contextlib.contextmanager
def hearing_refusals(hear: Callable[[Any, str], None]) -> Iterator[None]:
    """`hear` is given each node that a partitioner says it leaves out, and its reason."""

    def listening(report: Any) -> Any:
        def listen(helper: Any, node: Any, reason: str) -> Any:
            hear(node, reason)
            return report(helper, node, reason)

        return listen

    with contextlib.ExitStack() as stack:
        for path in _REFUSALS:
            stack.enter_context(private.patched(path, listening))
        yield
