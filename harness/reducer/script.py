"""Makes a case file into a bug report that runs with torch and ExecuTorch alone.

The flow's own functions are copied into it, so a backend needs to do nothing for this.
"""

import re
import textwrap
from dataclasses import replace
from pathlib import Path

from etconform.harness import machine, runtime_options
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.reducer.case_source import CaseSource
from etconform.harness.reducer.copier import CannotCopy, Copier
from etconform.harness.reducer.editable_graph import EditableGraph
from etconform.harness.result import Result

_ERROR_LINES = 12


def report(source: CaseSource, editable: EditableGraph, result: Result, flow: Flow) -> CaseSource:
    versions = ", ".join(f"{name} {machine.version(name)}" for name in ("executorch", "torch"))
    # Where the packages are installed is no business of a bug report's.
    error = re.sub(r"/[^\s\"]*/site-packages/", "", result.error)
    lines = [
        f"{result.result.name} in {result.stage}, on the flow {flow.name}.",
        f"{versions}, {machine.platform_name()}, {machine.processor()}",
        *([f"It ran on {result.cpu}, and this script does not."] if str(result.cpu) else []),
        "",
        *(line[:200] for line in error.splitlines()[:_ERROR_LINES]),
    ]
    namespaces = {getattr(step.target, "namespace", "aten") for step in editable.steps}
    if custom := sorted(namespaces - {"aten", "higher_order", "prims"}):
        lines += ["", f"Register the operators of {', '.join(custom)} before this runs."]
    try:
        main = f"\n\n{_main(editable, result, flow)}"
    except CannotCopy as reason:
        main = ""
        lines += ["", f"Run it with `etconform check`: {reason}."]
    head = "".join(f"# {_printable(line)}".rstrip() + "\n" for line in lines)
    return replace(source, code=f"{head}\n{source.code}{main}")


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)


def _main(editable: EditableGraph, result: Result, flow: Flow) -> str:
    copier = Copier()
    imports: list[str] = []
    shapes = ", dynamic_shapes=dynamic_shapes()" if editable.dynamic else ""
    body = [
        *_preparing(flow, copier),
        f"calls = [inputs(){', *more_inputs()' if editable.calls[1:] else ''}]",
        "reference = model()",
        f"program = torch.export.export(model(), inputs(){shapes})",
    ]
    if flow.lower or flow.quantize_eager:
        imports.append("from types import SimpleNamespace")
        given = "dynamic_shapes()" if editable.dynamic else "None"
        body += [
            "example = SimpleNamespace(args=inputs(), kwargs={})",
            f"exported = SimpleNamespace(module=model(), example=example, dynamic_shapes={given})",
        ]
    if flow.quantizes:
        imports.append("import executorch.kernels.quantized")
        body += _quantizing(flow, copier, imports)
        body += [f"program = torch.export.export(copy.deepcopy(reference), inputs(){shapes})"]
        imports.insert(0, "import copy")
    if flow.lower:
        module = "copy.deepcopy(reference)" if flow.quantizes else "model()"
        body.append(f"exported.module, exported.program = {module}, program")
        methods = '{"forward": exported}'
        body.append(f"edge = {copier.call(flow.lower, methods)}")
    else:
        imports.append("from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower")
        chosen = copier.call(flow.partitioners) if flow.partitioners else None
        body += [
            "config = EdgeCompileConfig(_check_ir_validity=False)",
            f"edge = to_edge_transform_and_lower(program, partitioner={chosen}, "
            "compile_config=config)",
        ]
    if flow.transform:
        body.append(f"edge = {copier.call(flow.transform, 'edge')}")
    final = (
        copier.call(flow.serialize, "edge")
        if flow.serialize
        else _serializing(editable, flow, imports)
    )
    body.append(f"pte = {final}.buffer")
    if isinstance(flow.executor, PythonRuntime):
        imports.append("from executorch.runtime import Runtime")
        if flow.executor.delegate:
            imports[:0] = ["import ctypes", "import os", "import sys"]
            body += _loading(Path(flow.executor.delegate()).absolute())
        for backend, options in runtime_options.by_backend(result.runtime_options).items():
            body.append(f"Runtime.get().backend_registry.set_option({backend!r}, {options!r})")
        body += _running(result)
    else:
        runs_on = flow.executor.name if flow.executor else "a device"
        body.append(f'print(len(pte), "bytes. Running them needs", {runs_on!r})')
    main = "def main():\n" + textwrap.indent("\n".join([*imports, "", *body]), "    ")
    return "\n\n\n".join(
        [*copier.blocks.values(), main, 'if __name__ == "__main__":\n    main()\n']
    )


def _serializing(editable: EditableGraph, flow: Flow, imports: list[str]) -> str:
    settings = [f"{name}={value!r}" for name, value in flow.backend_config.items()]
    if editable.buffers:
        imports.append("from executorch.exir.passes import init_mutable_pass")
        settings.append('passes=[init_mutable_pass.InitializedMutableBufferPass([""])]')
    if not settings:
        return "edge.to_executorch()"
    imports.append("from executorch.exir import ExecutorchBackendConfig")
    return f"edge.to_executorch(ExecutorchBackendConfig({', '.join(settings)}))"


def _preparing(flow: Flow, copier: Copier) -> list[str]:
    """What the flow does to its process may be the very cause."""
    if flow.keep_out:
        raise CannotCopy("the guard is etconform's")
    return [] if flow.prepare is Flow.prepare else [copier.call(flow.prepare)]


def _quantizing(flow: Flow, copier: Copier, imports: list[str]) -> list[str]:
    graph = "program.module(check_guards=False)"
    if flow.quantize_eager:
        calls = "[SimpleNamespace(args=call, kwargs={}) for call in calls]"
        return [f"reference = {copier.call(flow.quantize_eager, 'exported', calls)}"]
    if flow.quantize:
        calibrate = "lambda prepared: [prepared(*call) for call in calls]"
        return [f"reference = {copier.call(flow.quantize, graph, calibrate)}"]
    imports.append("from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e")
    return [
        f"prepared = prepare_pt2e({graph}, {copier.call(flow.quantizer)})",
        "for call in calls:",
        "    prepared(*call)",
        "reference = convert_pt2e(prepared)",
    ]


def _loading(library: Path) -> list[str]:
    return [
        "# This library registers the delegate. An argument names another build of it.",
        f"library = sys.argv[1] if sys.argv[1:] else {str(library)!r}",
        "ctypes.CDLL(os.path.abspath(library))",
    ]


def _running(result: Result) -> list[str]:
    budgets = [float(f"{stats.budget:.2g}") for stats in result.outputs if stats.budget is not None]
    allowed = f"atol={min(budgets)}, rtol=0, " if budgets and min(budgets) < float("inf") else ""
    return [
        'method = Runtime.get().load_program(pte).load_method("forward")',
        "for call in calls:",
        "    expected = reference(*(tensor.clone() for tensor in call))",
        "    expected = list(expected) if isinstance(expected, tuple) else [expected]",
        "    actual = method.execute(call)[-len(expected) :]",
        '    print("expected:", *expected, "actual:", *actual, sep="\\n")',
        f"    torch.testing.assert_close(actual, expected, {allowed}equal_nan=True)",
    ]
