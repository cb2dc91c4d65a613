"""TOSA on its reference model, VGF on lavapipe, and Ethos-U on the TOSA that Vela is given.

Targets and quantization are those of ExecuTorch's own Arm recipes.
"""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

from etconform.backends.arm import vela, vgf
from etconform.backends.arm.tosa_executor import BeforeVela, TosaExecutor
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow, Missing
from etconform.harness.verdict.precision import INT8, WiderBound

_FP, _INT = "TOSA-1.0+FP", "TOSA-1.0+INT"

# Arm's own compliance data, in tosa-tools, holds TANH to the error that a result of 0.5 may have.
_WIDER_BOUNDS = {
    "aten::tanh": WiderBound("TOSA bounds the absolute error of TANH near 0", absolute=2.0**-22)
}

# Makes a target's compile spec.
Target = Callable[[], Any]


def _tosa(profile: str) -> Any:
    from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec

    return TosaCompileSpec(profile)


def _vgf(profile: str) -> Any:
    from executorch.backends.arm.vgf import VgfCompileSpec

    return VgfCompileSpec(profile)


def _ethos_u(accelerator: str) -> Any:
    from executorch.backends.arm.ethosu import EthosUCompileSpec

    return EthosUCompileSpec(accelerator)


def partitioners(target: Target) -> list[Any]:
    from executorch.backends.arm.util._factory import create_partitioner

    spec = target()
    # The partitioner copies the spec, and would miss the target's passes, which are set lazily.
    spec.set_pass_pipeline_config(spec._get_pass_pipeline_config())
    return [create_partitioner(spec)]


def quantizer(target: Target) -> Any:
    from executorch.backends.arm.quantizer import get_symmetric_quantization_config
    from executorch.backends.arm.util._factory import create_quantizer

    made = create_quantizer(target())
    made.set_global(get_symmetric_quantization_config(is_per_channel=True))
    return made


def operators(target: Target, int8: bool) -> list[str]:
    """Those of its TOSA profile. A target may decline some of them in every form."""
    from executorch.backends.arm.operator_support import tosa_profile_supported_op_lists as lists
    from executorch.backends.arm.operator_support import tosa_supported_operators as support

    checks = support.get_registered_tosa_support_checks(target().tosa_spec)
    listed = lists.TOSA_PRO_INT_SupportList if int8 else lists.TOSA_PRO_FP_SupportList
    names = (op.__name__ for op in (*listed, *(op for check in checks for op in check.targets)))
    return [name for name in names if name.startswith("aten.")]


def replace_quant_nodes(edge: Any) -> Any:
    """A microcontroller has Cortex-M's kernels for the quantizing around a delegate."""
    from executorch.backends.cortex_m.passes.replace_quant_nodes_pass import ReplaceQuantNodesPass

    return edge.transform([ReplaceQuantNodesPass()])


def _lacks(*modules: str) -> Missing | None:
    if absent := [name for name in modules if not importlib.util.find_spec(name)]:
        return Missing(f"cannot import {', '.join(absent)}", vgf.INSTALL)
    return None


def _import_backend() -> None:
    importlib.import_module("executorch.backends.arm.util._factory")


def _prepare_vela() -> None:
    _import_backend()
    vela.keep_tosa()


def _prepare_vgf() -> None:
    _import_backend()
    vgf.use_lavapipe()


def _flow(name: str, target: Target, *, int8: bool, **fields: Any) -> Flow:
    if int8:
        fields.update(quantizer=partial(quantizer, target), precision=INT8)
    else:
        fields.update(wider_bounds=_WIDER_BOUNDS)
    fields.update(operators=partial(operators, target, int8))
    # Arm's runtime wants the payload inside the program.
    config = {"extract_delegate_segments": False}
    return Flow(name, partitioners=partial(partitioners, target), backend_config=config, **fields)


_on_reference_model = partial(
    _flow,
    executor=TosaExecutor(),
    missing=partial(_lacks, "tosa_serializer", "tosa_reference_model"),
    packages=["tosa-tools"],
    prepare=_import_backend,
)
_on_lavapipe = partial(
    _flow,
    executor=PythonRuntime("VgfBackend", "ExecuTorch on lavapipe with Arm's ML emulation layers"),
    missing=lambda: _lacks("tosa_serializer", "emulation_layer") or vgf.missing(),
    prepare=_prepare_vgf,
    packages=["ai-ml-emulation-layer-for-vulkan", "ai-ml-sdk-model-converter", "tosa-tools"],
)
_through_vela = partial(
    _flow,
    int8=True,
    executor=BeforeVela(),
    missing=partial(_lacks, "tosa_serializer", "tosa_reference_model", "ethosu"),
    packages=["ethos-u-vela", "tosa-tools"],
    transform=replace_quant_nodes,
    prepare=_prepare_vela,
)

FLOWS = [
    _on_reference_model("arm_tosa_fp", partial(_tosa, _FP), int8=False),
    _on_reference_model(
        "arm_tosa_int", partial(_tosa, _INT), int8=True, transform=replace_quant_nodes
    ),
    _on_lavapipe("arm_vgf_fp", partial(_vgf, _FP), int8=False),
    _on_lavapipe("arm_vgf_int", partial(_vgf, _INT), int8=True),
    _through_vela("arm_ethos_u55", partial(_ethos_u, "ethos-u55-128")),
    _through_vela("arm_ethos_u85", partial(_ethos_u, "ethos-u85-256")),
]
