"""QNN's HTP backend in float16, and in five integer schemes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from etconform.backends.qualcomm import quantization, sdk
from etconform.backends.qualcomm.shortcuts import SHORTCUTS
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import FLOAT16

ALIASES = ["qnn"]

_SOC = "SM8650"


# HTP reads float16's last exponent as an ordinary one, so it has no NaN and no infinity.
HTP_FLOAT16 = replace(FLOAT16, finite=True)


def lower(use_fp16: bool, exported: Mapping[str, Any]) -> Any:
    from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
    from executorch.backends.qualcomm.utils import utils

    specs = utils.generate_qnn_executorch_compiler_spec(
        QcomChipset[_SOC], utils.generate_htp_compiler_spec(use_fp16)
    )
    programs = {name: method.program for name, method in exported.items()}
    return utils.to_edge_transform_and_lower_to_qnn(programs, None, specs)


htp_flow = partial(
    Flow,
    executor=PythonRuntime("QnnBackend", libraries=sdk.libraries),
    missing=sdk.missing,
    prepare=sdk.load,
    # The integer flows too: a 16-bit tensor that is only reshaped comes back rounded to float16.
    precision=HTP_FLOAT16,
    shortcuts=SHORTCUTS,
)


def _quantized(scheme: str) -> Flow:
    return htp_flow(
        f"qnn_{scheme}",
        quantize=partial(quantization.quantize, scheme, _SOC),
        lower=partial(lower, False),
    )


FLOWS = [
    htp_flow("qnn", lower=partial(lower, True)),
    *map(_quantized, ("16a16w", "16a8w", "16a4w", "16a4w_block", "8a8w")),
]
