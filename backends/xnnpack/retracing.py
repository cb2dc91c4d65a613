"""Shortcuts through the passes of XNNPACK's lowering, each of which traces the graph anew."""

import functools
import pkgutil
from collections.abc import Hashable
from typing import Any

from etconform.harness.shortcut import Shortcut, is_stock

_XNNPACK = "executorch.backends.xnnpack"
_PACKAGES_OF_PASSES = (f"{_XNNPACK}._passes", "executorch.backends.transforms")
_TORCHAOS = ("choose_qparams_affine", "quantize_affine", "dequantize_affine")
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


def _skip_idle_retraces() -> None:
    """Some thirty passes each trace the graph anew. A call that has been traced on such operands
    comes out the same again, unless the pass replaces it."""
    from executorch.exir.pass_base import ExportPass, PassResult

    retrace = ExportPass.call
    hooks = [n for n in dir(ExportPass) if n.startswith("call_")] + ["placeholder", "output"]
    stateless = {pkgutil.resolve_name(name) for name in _STATELESS_PASSES}
    traced: set[Hashable] = set()

    def has_stock_hooks(self: Any) -> bool:
        return all(is_stock(getattr(self, hook, None)) for hook in hooks)

    def is_idle(self: Any, module: Any) -> bool:
        kind = type(self)
        overridden = [
            hook for hook in hooks if getattr(kind, hook) is not getattr(ExportPass, hook)
        ]
        if not has_stock_hooks(self):
            return False
        if overridden:
            known = kind in stateless and overridden == ["call_operator"]
        else:
            known = kind is ExportPass or kind.__module__.startswith(_PACKAGES_OF_PASSES)
        if not known or (calls := _calls(module)) is None or not calls <= traced:
            return False
        return not overridden or _replaces_nothing(self, module)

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


def _reuse_slow_results() -> None:
    """A pass that changes one call works out the result of every other again, which is slow with
    symbolic sizes and for torchao's operators. A node's old result does as well, if that call on
    such operands has been seen to give one like it."""
    from executorch.exir.pass_base import _ExportPassBase

    emit = _ExportPassBase._fx

    def emit_with_old_result(self: Any, *call: Any) -> Any:
        interpreter, old = self.interpreter, call[-1].data.get("val")
        compute = type(interpreter).call_function
        # An interpreter lasts for one pass.
        seen, reused = vars(interpreter).setdefault("_known", ({}, {}))

        def compute_unless_known(target: Any, args: Any, kwargs: Any) -> Any:
            operands = _layout((args, kwargs))
            if operands is None or not (_is_symbolic(old) or "torchao" in str(target)):
                return compute(interpreter, target, args, kwargs)
            key = id(target), operands
            if seen.get(key) and id(old) not in reused and seen[key] == _layout(old):
                return reused.setdefault(id(old), old)
            result = compute(interpreter, target, args, kwargs)
            seen[key] = _layout(result)
            return result

        interpreter.call_function = compute_unless_known
        try:
            return emit(self, *call)
        finally:
            del interpreter.call_function

    _ExportPassBase._fx = emit_with_old_result


def _remember_torchaos_shapes() -> None:
    """Every trace runs a dozen operators on fake tensors for each quantizer, to learn one shape."""
    import torch
    import torchao.quantization.quant_primitives  # noqa: F401
    from torch.fx.experimental.proxy_tensor import get_proxy_mode
    from torch.utils._pytree import tree_leaves

    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    known: dict[Hashable, list[Any]] = {}

    def kernel(op: Any, *args: Any, **kwargs: Any) -> Any:
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        is_fake = all(type(tensor) is torch._subclasses.FakeTensor for tensor in tensors)
        if not is_fake or get_proxy_mode() or not (operands := _layout((args, kwargs))):
            return op._op_dk(composite, *args, **kwargs)
        # A trace tells sizes apart by identity, so a result has its operand's own.
        sizes = {_layout(size): size for size in args[0].shape if not isinstance(size, int)}
        if forms := known.get((op, operands)):
            results = [args[0].new_empty([sizes.get(n, n) for n in s], dtype=t) for s, t in forms]
            return tuple(results) if results[1:] else results[0]
        returned = op._op_dk(composite, *args, **kwargs)
        forms = [
            ([n if isinstance(n, int) else _layout(n) for n in result.shape], result.dtype)
            for result in tree_leaves(returned)
        ]
        is_dense = all(result.is_contiguous() for result in tree_leaves(returned))
        if is_dense and all(isinstance(n, int) or n in sizes for s, _ in forms for n in s):
            known[op, operands] = forms
        return returned

    for name in _TORCHAOS:
        op = getattr(torch.ops.torchao, name).default
        op.py_impl(composite)(functools.partial(kernel, op))


def _is_symbolic(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_is_symbolic, value))
    return bool(getattr(value, "_has_symbolic_sizes_strides", False))


def _layout(value: Any) -> Hashable | None:
    """All that a trace knows of a value. None if it may know more, or learn more by tracing."""
    import torch

    if isinstance(value, torch.SymInt):
        # A size with no hint depends on data.
        return (value.node.shape_env, value.node.expr) if value.node.has_hint() else None
    if isinstance(value, torch.Tensor):
        if getattr(value, "constant", True) is not None:
            return None
        sizes = [*value.shape, *value.stride(), value.storage_offset()]
        return _layout([value.dtype, *sizes]) if _is_symbolic(value) else (value.dtype, *sizes)
    if isinstance(value, dict):
        return _layout(list(value.items()))
    if isinstance(value, tuple | list):
        parts = tuple(map(_layout, value))
        return None if None in parts else parts
    torchs = torch.dtype | torch.device | torch.layout | torch.memory_format
    return repr(value) if isinstance(value, int | float | str | None | torchs) else None


def _calls(module: Any) -> set[Hashable] | None:
    """Each call, with the layouts of its operands and results, which a trace would refresh.

    None for a graph with control flow, or sizes that depend on data.
    """
    import torch
    from executorch.exir.delegate import is_lowered_module

    calls, layouts = set[Hashable](), {}
    for node in module.graph.nodes:
        value = node.meta.get("val")
        values = value if isinstance(value, tuple | list) else [value]
        if node.op == "output" or is_lowered_module(getattr(module, str(node.target), None)):
            values = []
        sizes = [(v.shape, v.stride(), v.dtype) if torch.is_tensor(v) else v for v in values]
        is_static = all(torch.is_tensor(v) and not _is_symbolic(v) for v in values)
        layout = tuple(sizes) if is_static else _layout(sizes)
        if layout is None or not all(isinstance(v, torch.Tensor | torch.SymInt) for v in values):
            return None
        layouts[node] = _number(layout)
        if node.op == "call_function":
            operands = torch.fx.node.map_arg((node.args, node.kwargs), layouts.__getitem__)
            calls.add((id(node.target), repr(operands), layouts[node]))
    return calls


@functools.cache
def _number(layout: Hashable) -> str:
    """Symbolic sizes are slow to print."""
    return f"layout {_number.cache_info().currsize}"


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
            if node.op == "call_function" and getattr(node.target, "__module__", "") != "_operator":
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
        skips_only_idle_code=True,
    ),
    Shortcut(
        _reuse_slow_results,
        ["executorch.exir.pass_base:_ExportPassBase._fx"],
        {"e37325f99344"},
    ),
]

TORCHAO_SHORTCUTS = [
    Shortcut(
        _remember_torchaos_shapes,
        [f"torchao.quantization.quant_primitives:{name}" for name in _TORCHAOS],
        {"96a92cb17da5"},
    )
]
