"""Samsung's Exynos NPU in float16, through its own lowering function."""

from collections.abc import Mapping
from typing import Any

from etconform.harness.flow import Flow, Missing, lacks_in_executorch
from etconform.harness.verdict.precision import FLOAT16

_CHIP = "E9955"


def missing() -> Missing | None:
    if lacks_in_executorch("backends/samsung/python"):
        cure = "Build ExecuTorch's backends/samsung with Samsung's Exynos AI LiteCore SDK"
        return Missing("this ExecuTorch lacks the bindings of Samsung's compiler", cure)
    return None


def lower(exported: Mapping[str, Any]) -> Any:
    from executorch.backends.samsung.serialization import compile_options
    from executorch.backends.samsung.utils.export_utils import to_edge_transform_and_lower_to_enn

    method, specs = exported["forward"], [compile_options.gen_samsung_backend_compile_spec(_CHIP)]
    inputs = tuple(method.example.args)
    return to_edge_transform_and_lower_to_enn(method.module, inputs, compile_specs=specs)


FLOWS = [Flow("samsung", lower=lower, precision=FLOAT16, executor=None, missing=missing)]
