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

_GUARD_INT = "torch.fx.experimental.sym_node:SymNode.guard_int"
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
def verifying(objects: Callable[[str], None]) -> Iterator[None]:
    """Tells what ExecuTorch's default check of the IR would do to what is lowered without it."""
    seen = list[bool]()

    def created(edge: Any) -> None:
        # The first has the graphs before any is partitioned.
        if not seen:
            seen.append(True)
            if harm := next(filter(None, (_harm_of_check(edge, n) for n in edge.methods)), None):
                objects(harm)

    with watching_managers(created, lambda edge, finish: finish()):
        yield


def _harm_of_check(edge: Any, method: str) -> str | None:
    """It runs the graph, and would fix any dynamic size that it takes for a number."""
    from executorch.exir.verification.verifier import EXIREdgeDialectVerifier
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    exempt, fixed = list(edge.compile_config._core_aten_ops_exception_list), list[bool]()
    verifier = EXIREdgeDialectVerifier(core_aten_ops_exception_list=exempt)

    def noting(guard_int: Callable[..., int]) -> Callable[..., int]:
        def noted(size: Any, *where: Any) -> int:
            fixed.append(bool(size.expr.free_symbols))
            return guard_int(size, *where)

        return noted

    module = edge.exported_program(method).graph_module
    values = (node.meta.get("val") for node in module.graph.find_nodes(op="placeholder"))
    modes = (value.fake_mode for value in values if hasattr(value, "fake_mode"))
    shapes = next((mode.shape_env for mode in modes if mode.shape_env), None) or ShapeEnv()
    with private.patched(_GUARD_INT, noting), shapes.suppress_guards():
        try:
            verifier(module)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0].partition(" (http")[0]
            return f"refuses this model: {reason[:200].rstrip('.: ')}"
    return "fixes a dynamic size of this model at the example's" if any(fixed) else None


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
