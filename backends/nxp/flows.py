"""NXP's Neutron NPU in int8, through ExecuTorch's recipe for it."""

import importlib.util
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from etconform.backends.recipes import session
from etconform.harness.flow import Flow, Missing
from etconform.harness.verdict.precision import INT8


def missing() -> Missing | None:
    if not importlib.util.find_spec("eiq_neutron_sdk"):
        cure = "It is not on PyPI: run examples/nxp/setup.sh in a checkout of ExecuTorch"
        return Missing("NXP's eIQ Neutron SDK is not installed", cure)
    return None


def recipe(method: Any) -> Any:
    from executorch.backends.nxp.recipes import nxp_recipe_provider as nxp

    config = nxp.NeutronRecipeConfig([tuple(arg.shape) for arg in method.example.args])
    settings = {nxp.NEUTRON_RECIPE_CONFIG_KEY: config}
    return nxp.NXPRecipeProvider().create_recipe(nxp.NXPRecipeType.INT8_PTQ_NEUTRON, **settings)


def quantize(method: Any, calls: Sequence[Any]) -> Any:
    return session.quantize(partial(recipe, method), method, calls)


def lower(exported: Mapping[str, Any]) -> Any:
    return session.lower(partial(recipe, exported["forward"]), exported)


FLOWS = [
    Flow(
        "nxp",
        quantize_eager=quantize,
        lower=lower,
        backend_config={"extract_delegate_segments": False},
        precision=INT8,
        executor=None,
        missing=missing,
        packages=["eiq-neutron-sdk"],
    )
]
