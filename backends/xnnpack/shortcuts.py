"""XNNPACK's own shortcut: two passes each export pattern graphs for seconds, on first use."""

from collections.abc import Callable
from typing import Any

from etconform.harness.shortcut import Shortcut

_XNNPACK = "executorch.backends.xnnpack"


def _build_patterns_on_demand() -> None:
    """A pattern cannot match a graph that lacks one of its operators."""
    from executorch.backends.xnnpack._passes import convert_to_sdpa, convert_to_upsample_bilinear2d
    from executorch.backends.xnnpack.partition.graphs import bilinear_2d, sdpa

    attention = convert_to_sdpa.ConvertToSDPAPass
    attention.call = _unless_absent("aten.any.dim", attention.call, sdpa, "get_graphs", list)
    resizing = convert_to_upsample_bilinear2d.ConvertToUpsampleBilinear2d
    resizing.call = _unless_absent(
        "aten.upsample_bilinear2d.vec", resizing.call, bilinear_2d, "get_graphs_dict", dict
    )


def _unless_absent(
    operator: str, call: Callable[[Any, Any], Any], patterns: Any, getter: str, none: type
) -> Callable[[Any, Any], Any]:
    """The stock pass, which is handed no patterns when the graph lacks `operator`."""
    stock = getattr(patterns, getter)

    def run(self: Any, module: Any) -> Any:
        present = any(getattr(n.target, "__name__", "") == operator for n in module.graph.nodes)
        setattr(patterns, getter, stock if present else none)
        try:
            return call(self, module)
        finally:
            setattr(patterns, getter, stock)

    return run


SHORTCUTS = [
    Shortcut(
        _build_patterns_on_demand,
        [
            f"{_XNNPACK}._passes.convert_to_sdpa:ConvertToSDPAPass.call",
            f"{_XNNPACK}._passes.convert_to_upsample_bilinear2d:ConvertToUpsampleBilinear2d.call",
            f"{_XNNPACK}.partition.graphs.sdpa:",
            f"{_XNNPACK}.partition.graphs.bilinear_2d:",
        ],
        {"55c41cab9e19"},
    )
]
