"""XNNPACK's own shortcuts: it exports patterns that cannot match, and retraces idly."""

import operator
import pkgutil
from collections.abc import Callable
from typing import Any

from etconform.harness.shortcut import Shortcut, has_operator, is_stock

_XNNPACK = "executorch.backends.xnnpack"
_PACKAGES_OF_PASSES = (f"{_XNNPACK}._passes", "executorch.backends.transforms")
_VIEWS_PASS = "executorch.exir.program._program:ReplaceViewOpsWithViewCopyOpsPass"
_STATELESS_PASSES = [
    f"executorch.exir.passes.{name}"
    for name in (
        "const_prop_pass:ConstPropPass",
        "legalize_portable_dim_order_pass:LegalizePortableDimOrderPass",
        "memory_format_ops_pass:DimOrderOpsRevertPass",
        "memory_format_ops_pass:MemoryFormatOpsPass",
        "normalize_transpose_pass:NormalizeTransposePass",
        "remove_mixed_type_operators:RemoveMixedTypeOperators",
        "replace_broken_ops_with_function_ops_pass:ReplaceBrokenOpsWithFunctionalOpsPass",
        "scalar_to_tensor_pass:ScalarToTensorPass",
        "sym_to_tensor_pass:SymToTensorPass",
    )
]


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
    from etconform.harness.shortcuts.registrations import decompositions_are_stock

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


def _skip_idle_retraces() -> None:
    """Some thirty passes each trace the graph anew. A call that has been traced on such operands
    comes out the same again, unless the pass replaces it."""
    from executorch.exir.pass_base import ExportPass, PassResult

    retrace = ExportPass.call
    hooks = [n for n in dir(ExportPass) if n.startswith("call_")] + ["placeholder", "output"]
    stateless = {pkgutil.resolve_name(name) for name in _STATELESS_PASSES}
    traced: set[str] = set()

    def has_stock_hooks(self: Any) -> bool:
        return all(is_stock(getattr(self, hook, None)) for hook in hooks)

    def is_idle(self: Any, module: Any) -> bool:
        kind = type(self)
        own = [hook for hook in hooks if getattr(kind, hook) is not getattr(ExportPass, hook)]
        if not has_stock_hooks(self):
            return False
        if own:
            known = kind in stateless and own == ["call_operator"]
        else:
            known = kind is ExportPass or kind.__module__.startswith(_PACKAGES_OF_PASSES)
        if not known or (calls := _calls(module)) is None or not calls <= traced:
            return False
        return not own or _replaces_nothing(self, module)

    def retrace_unless_idle(self: Any, module: Any) -> Any:
        if is_idle(self, module):
            return PassResult(module, True)
        result = retrace(self, module)
        traced.update(_calls(result.graph_module) or ())
        return result

    views = pkgutil.resolve_name(_VIEWS_PASS)
    replace_views = views.call

    def replace_views_if_any(self: Any, module: Any) -> Any:
        # This pass comes first, so its graph has just been traced by the decompositions.
        # Earlier programs say nothing of it: operators and their rules may have been replaced.
        traced.clear()
        if has_stock_hooks(self) and _calls(module) is not None and _replaces_nothing(self, module):
            result = PassResult(module, True)
        else:
            result = replace_views(self, module)
        traced.update(_calls(result.graph_module) or ())
        return result

    ExportPass.call, views.call = retrace_unless_idle, replace_views_if_any


def _calls(module: Any) -> set[str] | None:
    """Each call, with the layouts of its operands and results, which a trace would refresh.

    None for a graph with control flow or symbolic sizes.
    """
    import torch
    from executorch.exir.delegate import is_lowered_module

    calls, layouts = set(), {}
    for node in module.graph.nodes:
        value = node.meta.get("val")
        values = value if isinstance(value, tuple | list) else [value]
        if node.op == "output" or is_lowered_module(getattr(module, str(node.target), None)):
            values = []
        if any(not isinstance(v, torch.Tensor) or v._has_symbolic_sizes_strides for v in values):
            return None
        layouts[node] = repr([(v.shape, v.stride(), v.dtype) for v in values])
        if node.op == "call_function":
            operands = torch.fx.node.map_arg((node.args, node.kwargs), layouts.__getitem__)
            calls.add(repr((id(node.target), operands, layouts[node])))
    return calls


def _replaces_nothing(export_pass: Any, module: Any) -> bool:
    """Shows the pass each operator, and sees whether it asks for just that one."""
    import torch
    from executorch.exir.pass_base import NodeMetadata, ProxyValue

    def stand_in(node: Any) -> Any:
        return ProxyValue(node.meta["val"], torch.fx.Proxy(node))

    asked: list[Any] = []

    def record(kind: str, *call: Any) -> Any:
        asked.append(call[:3])
        return asked

    export_pass._fx = record
    try:
        for node in module.graph.nodes:
            if node.op == "call_function" and node.target is not operator.getitem:
                call = (node.target, *torch.fx.node.map_arg((node.args, node.kwargs), stand_in))
                answer = export_pass.call_operator(*call, NodeMetadata(node.meta))
                if answer is not asked or not _identical(asked, [call]):
                    return False
                asked.clear()
    except Exception:
        # It went on to use the result of an operator that it had added.
        return False
    finally:
        del export_pass._fx
    return True


def _identical(left: Any, right: Any) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return list(left) == list(right) and _identical([*left.values()], [*right.values()])
    if isinstance(left, tuple | list) and isinstance(right, tuple | list):
        return len(left) == len(right) and all(map(_identical, left, right))
    return left is right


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
    )
]

SHORTCUTS = [
    Shortcut(
        _skip_idle_retraces,
        [
            "executorch.exir.pass_base:ExportPass.call",
            f"{_XNNPACK}._passes:XNNPACKPassManager.__init__",
            "executorch.exir.program._program:_generate_edge_program",
            _VIEWS_PASS,
            *_STATELESS_PASSES,
        ],
        {"0e60d1216f22", "41de14c9a991"},
    ),
    Shortcut(
        _build_patterns_on_demand,
        [
            f"{_XNNPACK}._passes.convert_to_sdpa:ConvertToSDPAPass.call",
            f"{_XNNPACK}._passes.convert_to_upsample_bilinear2d:ConvertToUpsampleBilinear2d.call",
            f"{_XNNPACK}.partition.graphs.sdpa:",
            f"{_XNNPACK}.partition.graphs.bilinear_2d:",
        ],
        {"55c41cab9e19"},
    ),
]
