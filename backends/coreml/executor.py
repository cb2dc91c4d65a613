"""Runs a Core ML program with no Mac. It tests the conversion to MIL, not Apple's runtime."""

from collections.abc import Collection
from dataclasses import dataclass

from etconform.harness.executor import CannotRun, Executor, Loaded, Program, PythonRuntime


@dataclass(frozen=True)
class MilEvaluator(Executor):
    """Evaluates each delegate's MIL program in numpy, and the operators between them in eager."""

    name: str = "MIL evaluator and eager PyTorch (not Apple's runtime)"
    reads_graphs = True

    def lacking(self, operators: Collection[str]) -> list[str]:
        # Eager would run them, but no ExecuTorch runtime could load the program.
        return PythonRuntime().lacking(operators)

    def load(self, program: Program) -> Loaded:
        from etconform.backends.coreml.delegate import Delegate
        from etconform.harness.stages.lowered_graph import LoweredGraph

        if program.lowered is None:
            raise CannotRun("the MIL evaluator needs the lowered graph, which a .pte does not hold")
        graphs = LoweredGraph.of_methods(program.lowered)
        delegates = {
            module: Delegate(module)
            for graph in program.lowered.values()
            for module in graph.graph_module.modules()
            if hasattr(module, "processed_bytes")
        }
        return lambda method, inputs: graphs[method].run(
            inputs, lambda module, operands: delegates[module](operands)
        )
