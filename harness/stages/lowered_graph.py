"""Runs a lowered graph in eager PyTorch, with a function of the caller's for each delegate."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind

from etconform.harness.patches.private import EdgeOpOverload, aten_operator_of
from etconform.harness.stages.lower import is_delegate_call

# Takes a `LoweredBackendModule` and its inputs, and gives its outputs.
RunDelegate = Callable[[Any, Sequence[Any]], Sequence[Any]]


class LoweredGraph(torch.nn.Module):
    """Holds a copy of the program's state, which lasts from one call to the next."""

    def __init__(self, program: torch.export.ExportedProgram) -> None:
        super().__init__()
        # In a tuple, so that the graph's delegates do not become submodules.
        self._graph = (program.graph_module,)
        self.signature = program.graph_signature
        stored = {**program.state_dict, **program.constants}
        self.names: dict[str, str] = {}
        for spec in self.signature.input_specs:
            if spec.kind != InputKind.USER_INPUT and spec.target:
                self.names[spec.target] = name = f"state{len(self.names)}"
                self.register_buffer(name, stored[spec.target].detach().clone())

    @classmethod
    def of_methods(
        cls, programs: Mapping[str, torch.export.ExportedProgram]
    ) -> dict[str, "LoweredGraph"]:
        """One for each. They share the buffers that any of them writes."""
        graphs = {method: cls(program) for method, program in programs.items()}
        for writer in graphs.values():
            for target in writer.signature.buffers_to_mutate.values():
                for graph in graphs.values():
                    if target in graph.names:
                        graph.register_buffer(graph.names[target], writer.state(target))
        return graphs

    def __deepcopy__(self, memo: dict[int, Any]) -> "LoweredGraph":
        twin = object.__new__(type(self))
        torch.nn.Module.__init__(twin)
        twin._graph, twin.signature, twin.names = self._graph, self.signature, self.names
        for name, buffer in self.named_buffers():
            twin.register_buffer(name, buffer.clone())
        return twin

    def run(self, inputs: Sequence[Any], run_delegate: RunDelegate) -> list[Any]:
        """Gives what the runtime would: the inputs that were changed, then the outputs."""
        given = iter(inputs)
        operands = [
            next(given) if spec.kind == InputKind.USER_INPUT else self.state(spec.target)
            for spec in self.signature.input_specs
        ]
        placeholders = self._graph[0].graph.find_nodes(op="placeholder")
        operands = [_as_traced(*pair) for pair in zip(operands, placeholders, strict=True)]
        # As for the reference: oneDNN's kernels differ by processor, and some are wrong at ∞.
        with torch.backends.mkldnn.flags(False, None, None, None):
            results = _Interpreter(self._graph[0], run_delegate).run(*operands)
        # A result may be a buffer itself, which is about to be overwritten.
        results = [r.clone() if isinstance(r, torch.Tensor) else r for r in results]
        outputs = []
        for spec, result in zip(self.signature.output_specs, results, strict=True):
            if spec.kind == OutputKind.BUFFER_MUTATION:
                self.state(spec.target).copy_(result)
            else:
                outputs.append(result)
        return outputs

    def state(self, target: str | None) -> torch.Tensor:
        return self.get_buffer(self.names[str(target)])


def _as_traced(operand: Any, placeholder: torch.fx.Node) -> Any:
    """The runtime copies a strided input into the layout that the graph was traced with."""
    traced = placeholder.meta.get("val")
    if isinstance(traced, torch.Tensor) and traced.is_contiguous():
        return operand.contiguous()
    return operand


class _Interpreter(torch.fx.Interpreter):
    def __init__(self, module: torch.fx.GraphModule, run_delegate: RunDelegate) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self._run_delegate = run_delegate

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        value = super().get_attr(target, args, kwargs)
        if isinstance(value, torch.fx.GraphModule):
            return lambda *operands: _Interpreter(value, self._run_delegate).run(*operands)
        return value

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if is_delegate_call(target):
            return list(self._run_delegate(args[0], args[1:]))
        operator = aten_operator_of(target) if isinstance(target, EdgeOpOverload) else target
        return operator(*args, **kwargs)
