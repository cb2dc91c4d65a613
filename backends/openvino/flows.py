"""OpenVINO's CPU plugin, in float32 and in int8."""

from collections.abc import Callable
from functools import partial
from typing import Any

from etconform.backends.openvino import runtime
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import FLOAT32, INT8


def partitioners() -> list[Any]:
    from executorch.backends.openvino.partitioner import OpenvinoPartitioner
    from executorch.exir.backend.compile_spec_schema import CompileSpec

    # Left to itself, OpenVINO computes in bfloat16 or float16 where the processor can.
    specs = [CompileSpec("device", b"CPU"), CompileSpec("inference_precision", b"f32")]
    return [OpenvinoPartitioner(specs)]


def operators() -> list[str]:
    from executorch.backends.openvino.partitioner import OperatorSupport

    names = (name.removeprefix("torch.ops.") for name in OperatorSupport([])._support_dict)
    return [name for name in names if name.startswith("aten.")]


def quantize(module: Any, calibrate: Callable[[Any], None]) -> Any:
    import torch
    from executorch.backends.openvino.quantizer import quantize_model
    from torch.utils import _pytree as pytree

    calls: list[Any] = []
    taking = module.graph._codegen

    class Recorder(torch.nn.Module):
        def forward(self, *args: Any, **kwargs: Any) -> None:
            keywords = module._in_spec.child(1).context
            leaves = pytree.tree_leaves((args, [kwargs[name] for name in keywords]))
            calls.append(tuple(a.clone() if torch.is_tensor(a) else a for a in leaves))

    # NNCF runs the calibration itself, and cannot pass keywords beside positional arguments.
    calibrate(Recorder())
    module.graph.set_codegen(torch.fx.CodeGen())
    module._forward_pre_hooks.clear()
    quantized = quantize_model(torch.fx.GraphModule(module, module.graph), calls)
    quantized.graph.set_codegen(taking)
    quantized.recompile()
    return quantized


_flow = partial(
    Flow,
    partitioners=partitioners,
    executor=PythonRuntime("OpenvinoBackend", libraries=runtime.libraries),
    missing=runtime.missing,
    operators=operators,
    prepare=runtime.prepare,
    packages=["nncf", "openvino"],
)

FLOWS = [
    # The plugin has no float64, and computes such tensors in float32.
    _flow("openvino", precision=FLOAT32),
    _flow("openvino_int8", quantize=quantize, precision=INT8, missing=runtime.missing_for_int8),
]
