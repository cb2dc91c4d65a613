"""XNNPACK's own shortcuts: it exports patterns that cannot match."""

from collections.abc import Callable
from typing import Any

from etconform.backends.xnnpack import retracing
from etconform.harness.shortcut import Shortcut, has_operator

_XNNPACK = "executorch.backends.xnnpack"


def _build_patterns_on_demand() -> None:
    """Two passes each export theirs on first use."""
    from executorch.backends.xnnpack._passes import convert_to_sdpa, convert_to_upsample_bilinear2d
    from executorch.backends.xnnpack.partition.graphs import bilinear_2d, sdpa

    attention = convert_to_sdpa.ConvertToSDPAPass
    attention.call = _unless_absent("aten.any.dim", attention.call, sdpa, "get_graphs", list)
    resizing = convert_to_upsample_bilinear2d.ConvertToUpsampleBilinear2d
    resizing.call = _unless_absent(
        "aten.upsample_bilinear2d.vec", resizing.call, bilinear_2d, "get_graphs_dict", dict
    )


def _unless_absent(
    needed: str, call: Callable[[Any, Any], Any], patterns: Any, getter: str, none: type
) -> Callable[[Any, Any], Any]:
    """The stock pass, which is handed no patterns when the graph lacks `needed`."""
    from etconform.harness.patches.registrations import decompositions_are_stock

    stock = getattr(patterns, getter)

    def run(self: Any, module: Any) -> Any:
        # With another decomposition, a pattern may not hold that operator.
        present = has_operator(module, needed) or not decompositions_are_stock()
        setattr(patterns, getter, stock if present else none)
        try:
            return call(self, module)
        finally:
            setattr(patterns, getter, stock)

    return run


def _skip_batch_norm_patterns() -> None:
    """The quantizer exports twelve of them for every model."""
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer_utils as annotators

    annotate = annotators._do_annotate_conv_bn

    def annotate_if_present(module: Any, *args: Any, **kwargs: Any) -> Any:
        if has_operator(module, "batch_norm.default"):
            return annotate(module, *args, **kwargs)
        module.graph.eliminate_dead_code()
        module.recompile()
        return []

    annotators._do_annotate_conv_bn = annotate_if_present


QUANTIZER_SHORTCUTS = [
    Shortcut(
        _skip_batch_norm_patterns,
        [f"{_XNNPACK}.quantizer.xnnpack_quantizer_utils:_do_annotate_conv_bn"],
        {"873daa992df6"},
        skips_only_idle_code=True,
    )
]

SHORTCUTS = [
    *retracing.SHORTCUTS,
    Shortcut(
        _build_patterns_on_demand,
        [
            f"{_XNNPACK}._passes.convert_to_sdpa:ConvertToSDPAPass.call",
            f"{_XNNPACK}._passes.convert_to_upsample_bilinear2d:ConvertToUpsampleBilinear2d.call",
            f"{_XNNPACK}.partition.graphs.sdpa:",
            f"{_XNNPACK}.partition.graphs.bilinear_2d:",
        ],
        {"55c41cab9e19"},
        skips_only_idle_code=True,
    ),
]
