"""Runs TOSA programs, for which no ExecuTorch runtime has a backend."""

from collections.abc import Collection, Sequence
from typing import Any

from etconform.harness.executor import CannotRun, Executor, Loaded, Program, PythonRuntime


class TosaExecutor(Executor):
    """Gives each delegate to the reference model, and what lies between them to eager PyTorch."""

    name = "TOSA reference model, with eager PyTorch for undelegated operators"
    reads_graphs = True

    def lacking(self, operators: Collection[str]) -> list[str]:
        # Eager would run them, but no device could. One with an Ethos-U has Cortex-M's kernels.
        return PythonRuntime().lacking(
            [name for name in operators if not name.startswith("cortex_m::")]
        )

    def load(self, program: Program) -> Loaded:
        import torch

        from etconform.backends.arm.reference_model import run_delegate
        from etconform.harness.stages.lowered_graph import LoweredGraph

        if program.lowered is None:
            raise CannotRun("the TOSA reference model needs the lowered graph, not only a .pte")
        graphs = LoweredGraph.of_methods(program.lowered)

        def run(method: str, inputs: Sequence[Any]) -> Sequence[Any]:
            with torch.no_grad():
                return graphs[method].run(inputs, run_delegate)

        return run


class BeforeVela(TosaExecutor):
    """For an Ethos-U. A fault of Vela's, or of the device, is out of its sight."""

    name = "TOSA reference model, judging the TOSA that is handed to Vela and not Vela's output"
