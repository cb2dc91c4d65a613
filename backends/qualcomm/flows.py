"""QNN's HTP backend in float16, and in five integer schemes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from etconform.backends.qualcomm import quantization, sdk
from etconform.backends.qualcomm.shortcuts import SHORTCUTS
from etconform.harness import machine
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import FLOAT16

ALIASES = ["qnn"]

_SOC = "SM8650"

# HTP reads float16's last exponent as an ordinary one, so it has no NaN and no infinity.
HTP_FLOAT16 = replace(FLOAT16, finite=True)


def operators() -> list[str]:
    from executorch.backends.qualcomm.builders.node_visitor_manager import _node_visitor_dict

    return [name for name in _node_visitor_dict if name.startswith("aten.")]


def lower(use_fp16: bool, soc: str, exported: Mapping[str, Any]) -> Any:
    from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
    from executorch.backends.qualcomm.utils import utils

    specs = utils.generate_qnn_executorch_compiler_spec(
        QcomChipset[soc], utils.generate_htp_compiler_spec(use_fp16)
    )
    # A buffer that the delegate takes has no first value.
    to_qnn = partial(utils.to_edge_transform_and_lower_to_qnn, skip_mutable_buffer=True)
    if machine.release("executorch") >= (1, 6):
        return to_qnn({name: method.program for name, method in exported.items()}, None, specs)
    # Earlier releases take only modules, which they export themselves.
    return to_qnn(
        {name: method.traced() for name, method in exported.items()},
        {name: tuple(method.example.args) for name, method in exported.items()},
        specs,
        dynamic_shapes={name: method.dynamic_shapes for name, method in exported.items()},
    )


htp_flow = partial(
    Flow,
    executor=PythonRuntime("QnnBackend", libraries=sdk.libraries),
    missing=sdk.missing,
    operators=operators,
    prepare=sdk.load,
    # The integer flows too: a 16-bit tensor that is only reshaped comes back rounded to float16.
    precision=HTP_FLOAT16,
    shortcuts=SHORTCUTS,
    packages=["onnxruntime-qnn"],
    emulator="Qualcomm's HTP simulator for x86",
)


def _stages(scheme: str | None, soc: str) -> dict[str, Any]:
    quantize = partial(quantization.quantize, scheme, soc) if scheme else None
    lowering = partial(lower, not scheme, soc)
    return {"quantize": quantize, "lower": lowering, "unquantizes_the_rest": bool(scheme)}


def _flow(scheme: str | None) -> Flow:
    def options(soc: str) -> dict[str, Any]:
        if soc.upper() not in (known := sdk.chips()):
            raise ValueError(f"soc is one of {', '.join(known)}, not {soc!r}")
        return _stages(scheme, soc.upper())

    return htp_flow(f"qnn_{scheme}" if scheme else "qnn", options=options, **_stages(scheme, _SOC))


FLOWS = list(map(_flow, (None, "16a16w", "16a8w", "16a4w", "16a4w_block", "8a8w")))
