"""The target recipes for iOS and Android, and XNNPACK's recipes."""

from functools import partial
from typing import Any

from etconform.backends.coreml import flows as coreml
from etconform.backends.coreml.shortcuts import PATTERNS
from etconform.backends.qualcomm import flows as qualcomm
from etconform.backends.recipes import bounds, session
from etconform.backends.xnnpack.flows import RUNTIME as XNNPACK_RUNTIME
from etconform.backends.xnnpack.flows import dynamic_grid
from etconform.backends.xnnpack.shortcuts import QUANTIZER_SHORTCUTS, SHORTCUTS
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import FLOAT16, FLOAT32, INT8

_COREML, _QNN, _XNNPACK = "CoreMLBackend", "QnnBackend", "XnnpackBackend"
_LEAST_SQNR = 20.0


def ios(name: str, **settings: Any) -> Any:
    from executorch.export.target_recipes import get_ios_recipe

    return get_ios_recipe(name, **settings)


def android(name: str) -> Any:
    from executorch.export.target_recipes import get_android_recipe

    return get_android_recipe(name)


def xnnpack(name: str) -> Any:
    from executorch.backends.xnnpack.recipes import XNNPackRecipeType
    from executorch.export import ExportRecipe

    return ExportRecipe.get_recipe(XNNPackRecipeType(name))


def _stages(recipe: session.Recipe, quantizes: bool = False) -> dict[str, Any]:
    return {
        "quantize_eager": partial(session.quantize, recipe) if quantizes else None,
        "lower": partial(session.lower, recipe),
        "serialize": partial(session.serialize, recipe),
    }


def _ios(name: str, quantizes: bool = False, **fields: Any) -> Flow:
    return Flow(
        name,
        **_stages(partial(ios, name), quantizes),
        executor=PythonRuntime(_COREML),
        missing=coreml.missing,
        prepare=coreml.prepare,
        packages=coreml.PACKAGES,
        suite="recipes",
        **fields,
    )


def _xnnpack(name: str, quantizes: bool = True) -> Flow:
    return Flow(
        name,
        **_stages(partial(xnnpack, name), quantizes),
        precision=INT8 if quantizes else FLOAT32,
        executor=XNNPACK_RUNTIME,
        dynamic_grid=dynamic_grid,
        requantizes_exactly=True,
        shortcuts=[*SHORTCUTS, *QUANTIZER_SHORTCUTS * quantizes],
        suite="recipes",
    )


_IOS_FP32, _SNAPDRAGON = "ios-arm64-coreml-fp32", "android-arm64-snapdragon-fp16"
_FALLBACK = {
    **_stages(partial(ios, _IOS_FP32, skip_ops_for_coreml_delegation=["aten.linear.default"])),
    "partitions": [_XNNPACK, _COREML, _XNNPACK],
}

FLOWS = [
    _ios(
        _IOS_FP32,
        precision=FLOAT32,
        cases={**bounds.in_one_partition(_COREML), "recipes/fallback": _FALLBACK},
    ),
    # Nothing is quantized, so the least SQNR of the quantized model holds by itself.
    _ios("ios-arm64-coreml-fp16", precision=FLOAT16, cases=bounds.rows(bounds.IOS_FP16, _COREML)),
    _ios(
        "ios-arm64-coreml-int8",
        quantizes=True,
        precision=FLOAT16,
        shortcuts=[PATTERNS],
        cases=bounds.rows(bounds.IOS_INT8, _COREML, min_sqnr=_LEAST_SQNR),
    ),
    qualcomm.htp_flow(
        _SNAPDRAGON,
        **_stages(partial(android, _SNAPDRAGON)),
        cases=bounds.rows(bounds.SNAPDRAGON, _QNN),
        suite="recipes",
    ),
    _xnnpack("xnnpack_fp32", quantizes=False),
    _xnnpack("xnnpack_pt2e_int8_dynamic_per_channel"),
    _xnnpack("xnnpack_pt2e_int8_static_per_channel"),
    _xnnpack("xnnpack_pt2e_int8_static_per_tensor"),
    _xnnpack("xnnpack_torchao_int8da_int4w_per_channel"),
    _xnnpack("xnnpack_torchao_int8da_int4w_per_tensor"),
]
