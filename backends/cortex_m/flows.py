"""CMSIS-NN in int8. It has no delegate: its passes replace operators with kernels of its own."""

import importlib
import importlib.util
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from unittest import mock

from etconform.harness import machine
from etconform.harness.executor import CannotRun, Executor, Loaded, Program, PythonRuntime
from etconform.harness.flow import Flow, Missing, lacks_in_executorch
from etconform.harness.verdict.precision import INT8

BACKEND_ID = "CortexM"
_OWN = "cortex_m::"


class ReferenceKernels(Executor):
    """Tests the passes, with the backend's Python kernels. CMSIS-NN's own need Arm's simulator."""

    name = "Cortex-M's reference kernels, with eager PyTorch for the other operators"
    reads_graphs = True

    def lacking(self, operators: Collection[str]) -> list[str]:
        return PythonRuntime().lacking([name for name in operators if not name.startswith(_OWN)])

    def load(self, program: Program) -> Loaded:
        import torch

        from etconform.harness.stages.lowered_graph import LoweredGraph

        if program.lowered is None:
            raise CannotRun("the reference kernels need the lowered graph, not only a .pte")
        graphs = LoweredGraph.of_methods(program.lowered)

        def run(method: str, inputs: Sequence[Any]) -> Sequence[Any]:
            with torch.no_grad(), mock.patch.object(torch.nn.functional, "conv2d", _conv2d):
                return graphs[method].run(inputs, torch.ops.higher_order.executorch_call_delegate)

        return run


def _conv2d(values: Any, weight: Any, *args: Any, **kwargs: Any) -> Any:
    """The reference kernels convolve integers, which PyTorch cannot do with a dilation."""
    import torch

    if values.is_floating_point():
        return torch.conv2d(values, weight, *args, **kwargs)

    def exact(given: Any) -> Any:
        return given.double() if torch.is_tensor(given) else given

    named = {name: exact(given) for name, given in kwargs.items()}
    return torch.conv2d(*map(exact, (values, weight, *args)), **named).round().to(values.dtype)


def missing() -> Missing | None:
    if lacks_in_executorch("backends/cortex_m/library/_cmsis_nn"):
        return Missing("this ExecuTorch lacks CMSIS-NN's bindings", "Install executorch 1.6")
    if not importlib.util.find_spec("tosa_serializer"):
        return Missing(
            "its passes import Arm's packages", "Run `pip install 'executorch[ethos-u]'`"
        )
    return None


def prepare() -> None:
    importlib.import_module("executorch.backends.cortex_m.quantizer.quantizer")


def quantizer() -> Any:
    from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer

    return CortexMQuantizer()


def lower(exported: Mapping[str, Any]) -> Any:
    from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
    from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
    from executorch.exir import to_edge

    programs = {name: method.program for name, method in exported.items()}
    edge = to_edge(programs, compile_config=cortex_m_edge_compile_config())
    if machine.release("executorch") >= (1, 6):
        edge = edge.transform(CortexMPassManager())
    else:
        for name in programs:
            edge._edge_programs[name] = CortexMPassManager(edge.exported_program(name)).transform()
    for node in (node for name in programs for node in edge.exported_program(name).graph.nodes):
        if getattr(node.target, "namespace", "") == "cortex_m":
            node.meta["etconform_replaced_by"] = BACKEND_ID
    return edge


FLOWS = [
    Flow(
        "cortex_m",
        quantizer=quantizer,
        lower=lower,
        replaces_as=BACKEND_ID,
        precision=INT8,
        executor=ReferenceKernels(),
        missing=missing,
        prepare=prepare,
    )
]
