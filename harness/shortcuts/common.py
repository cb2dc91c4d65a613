"""The shortcuts that every flow takes. A backend keeps its own in its folder."""

import contextlib
import copy
import functools
import gc
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.export import decomp_utils, exported_program
from torch.fx import GraphModule

from etconform.harness.shortcut import Shortcut, has_operator

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def _until_registration(compute: Callable[[], Any]) -> Callable[[], Any]:
    """Remembers a table until an operator or a decomposition is added, as a case file may do."""
    remembered = functools.lru_cache(maxsize=1)(lambda registrations: compute())

    def table() -> Any:
        # An operator from C++ is listed in its namespace once a model has named it.
        listed = [getattr(torch.ops, name)._dir for name in torch.ops._dir if name != "aten"]
        tables = (torch.library._defs, torch.library._impls, torch._decomp.decomposition_table)
        return remembered(tuple(map(len, (*tables, *listed))))

    return table


def _remember_composite_operators() -> None:
    """Each decomposition scans all of PyTorch's operators."""
    scan = _until_registration(torch._export.utils._collect_all_valid_cia_ops)
    for module in (torch._export.utils, decomp_utils, exported_program):
        setattr(module, "_collect_all_valid_cia_ops", lambda: set(scan()))  # noqa: B010
    # Asked of each key of the decomposition table, which holds nothing that changes.
    ask = functools.cache(exported_program._is_preservable_cia_op)
    exported_program._is_preservable_cia_op = ask


def _remember_decomposition_table() -> None:
    from executorch.exir.program import _program

    remembered = _until_registration(_program._default_decomposition_table)

    def fresh_copy() -> Any:
        # The table's own `copy` builds a whole table first.
        table = dict.__new__(decomp_utils.CustomDecompTable)
        vars(table).update({name: copy.copy(part) for name, part in vars(remembered()).items()})
        return table

    _program._default_decomposition_table = fresh_copy


def _reuse_kernel_overrides() -> None:
    """Each decomposition builds some twenty kernels for each of 500 operators, and throws them
    away. Here the stock function builds them once, and they are swapped in after that."""
    override = exported_program._override_composite_implicit_decomp
    fake_rules = torch._subclasses.fake_impls.op_implementations_dict
    built: dict[int, tuple[dict[Any, Any], dict[Any, Any], Any]] = {}

    @contextlib.contextmanager
    def swapped(decompositions: Mapping[Any, Any]) -> Iterator[None]:
        stock_rules, saved = fake_rules.copy(), []
        has_rule = set(map(id, stock_rules))
        try:
            for op, decomposition in decompositions.items():
                if id(op) in has_rule:
                    continue
                plan = built.get(id(op))
                if plan is None or plan[0] != op.py_kernels:
                    before = op.py_kernels.copy()
                    with override({op: decomposition}):
                        plan = built[id(op)] = before, op.py_kernels.copy(), fake_rules[op]
                saved.append((op, op.py_kernels))
                op.py_kernels = {**plan[1], _COMPOSITE: decomposition}
                op._dispatch_cache.clear()
                fake_rules[op] = plan[2]
            with override({op: d for op, d in decompositions.items() if id(op) in has_rule}):
                yield
        finally:
            for op, kernels in saved:
                op.py_kernels = kernels
                op._dispatch_cache.clear()
                fake_rules.pop(op, None)

    exported_program._override_composite_implicit_decomp = swapped


def _skip_idle_decompositions() -> None:
    """Lowering decomposes three times, and each time traces the whole graph anew. Once it has
    been traced, a plain graph with no operator in the table comes out as it went in."""
    from executorch.exir.program import _program

    programs = exported_program.ExportedProgram
    prepare = _program._gen_edge_manager_for_partitioners

    def is_static_and_pure(program: Any) -> bool:
        signature = program.graph_signature
        if (
            program.range_constraints
            or signature.buffers_to_mutate
            or signature.user_inputs_to_mutate
        ):
            return False
        return all(_is_dense_operator(node) for node in program.graph.nodes)

    def prepare_with_fewer_traces(*args: Any, **kwargs: Any) -> Any:
        decompose, traced = programs.run_decompositions, [None]

        def if_needed(program: Any, table: Any = None, *more: Any, **named: Any) -> Any:
            again = program is traced[0] and table is not None and is_static_and_pure(program)
            if not again or any(node.target in table for node in program.graph.nodes):
                traced[0] = decompose(program, table, *more, **named)
            return traced[0]

        programs.run_decompositions = if_needed
        try:
            return prepare(*args, **kwargs)
        finally:
            programs.run_decompositions = decompose

    _program._gen_edge_manager_for_partitioners = prepare_with_fewer_traces


def _is_dense_operator(node: Any) -> bool:
    """No control flow, and no layout for a second trace to have another opinion on."""
    is_operator = isinstance(node.target, torch._ops.OpOverload) or node.target is operator.getitem
    if node.op != "placeholder" and not is_operator:
        return node.op == "output"
    value = node.meta.get("val")
    values = value if isinstance(value, tuple | list) else [value]
    return all(isinstance(v, torch.Tensor) and v.is_contiguous() for v in values)


def _generate_code_on_demand() -> None:
    """Every pass regenerates its graph's Python code, which is almost never run."""
    recompile, reduce = GraphModule.recompile, GraphModule.__reduce__
    generated = ("forward", "_code", "_lineno_map", "_prologue_start")

    class Pending:
        """Stands in a module's own class for what generating the code sets."""

        def __init__(self, module: Any, name: str) -> None:
            self._module, self._name = module, name

        def __get__(self, instance: Any, owner: Any) -> Any:
            generate(self._module)
            return getattr(owner if instance is None else instance, self._name)

    class PendingCode:
        def __init__(self, module: Any) -> None:
            self._generate = functools.cache(lambda: generate(module))

        def __getattr__(self, name: str) -> Any:
            return getattr(self._generate(), name)

    def generate(module: Any) -> Any:
        for name in generated:
            if isinstance(vars(type(module)).get(name), Pending):
                delattr(type(module), name)
        return recompile(module)

    def postpone(module: Any) -> Any:
        if type(module.graph._codegen) is not torch.fx.graph.CodeGen:
            return generate(module)
        for name in generated:
            if name != "forward":
                vars(module).pop(name, None)
            setattr(type(module), name, Pending(module, name))
        module._recompile_submodules()
        return PendingCode(module)

    def reduce_with_code(module: Any) -> Any:
        generate(module)
        return reduce(module)

    GraphModule.recompile, GraphModule.__reduce__ = postpone, reduce_with_code


def _patch_module_in_place() -> None:
    """Each trace replaces `Module.__call__` and `__getattr__`, and Python then rewrites the slots
    of thousands of subclasses. One Python function for another leaves those slots as they are."""
    patch = torch.fx._symbolic_trace._PatchedFnSetAttr
    [attributes] = gc.get_referents(vars(torch.nn.Module))

    def assign(owner: Any, name: str, function: Any) -> None:
        if owner is torch.nn.Module and name in ("__call__", "__getattr__"):
            attributes[name] = function
            # Setting any plain attribute drops Python's cached look-ups.
            owner.dump_patches = owner.dump_patches
        else:
            setattr(owner, name, function)

    patch.patch = lambda self: assign(self.frame_dict, self.fn_name, self.new_fn)
    patch.revert = lambda self: assign(self.frame_dict, self.fn_name, self.orig_fn)


def _share_empty_random_state() -> None:
    """Each trace makes twelve fake tensors to say that no random state is set."""
    from torch._decomp.decompositions_for_rng import PhiloxState

    unset = vars(PhiloxState())
    PhiloxState.reset = lambda self: self.__dict__.update(unset)


def _parse_schemas_once() -> None:
    """Lowering parses the same operator schemas again and again, into frozen values."""
    from torchgen.model import FunctionSchema

    FunctionSchema.parse = staticmethod(functools.cache(FunctionSchema.parse))


def _remember_type_hints() -> None:
    """Serializing evaluates a class's annotations for each of its objects."""
    from executorch.exir._serialize import _dataclass

    _dataclass.get_type_hints = functools.cache(_dataclass.get_type_hints)


def _skip_training_patterns() -> None:
    """Converting any model with a batch norm exports dozens of patterns of quantization-aware
    training, each of which holds a square root."""
    from torchao.quantization.pt2e import qat_utils

    fold = qat_utils._fold_conv_bn_qat_helper

    def fold_if_present(module: Any, *args: Any, **kwargs: Any) -> Any:
        if has_operator(module, "sqrt.default"):
            return fold(module, *args, **kwargs)
        # What is left of the function when nothing matches.
        module.graph.eliminate_dead_code()
        qat_utils._duplicate_dequantize_node(module)
        module.recompile()
        qat_utils._remove_extra_dequantize(module)
        return module

    qat_utils._fold_conv_bn_qat_helper = fold_if_present


# The digests are of torch 2.15.0 with executorch 1.6.0, and of 2.14.1 with 1.5.1.
SHORTCUTS = [
    Shortcut(
        _remember_composite_operators,
        [
            "torch._export.utils:_collect_all_valid_cia_ops",
            "torch._export.utils:_collect_all_valid_cia_ops_for_namespace",
            "torch.export.exported_program:_split_decomp_table_to_cia_and_python_decomp",
        ],
        {"ae252e2d37d3"},
    ),
    Shortcut(
        _remember_decomposition_table,
        [
            "executorch.exir.program._program:_default_decomposition_table",
            "torch.export.decomp_utils:CustomDecompTable.copy",
        ],
        {"ae86b7723971", "44361d264dd2"},
    ),
    Shortcut(
        _reuse_kernel_overrides,
        [
            "torch.export.exported_program:_override_composite_implicit_decomp",
            "torch._ops:OperatorBase.py_impl",
            "torch._subclasses.fake_impls:register_op_impl",
        ],
        {"7eea6a9cb39b"},
    ),
    Shortcut(
        _skip_idle_decompositions,
        [
            "executorch.exir.program._program:_gen_edge_manager_for_partitioners",
            "torch.export.exported_program:ExportedProgram.run_decompositions",
        ],
        {"0e61e9cdf821", "ccf255650642"},
    ),
    Shortcut(
        _generate_code_on_demand,
        [f"torch.fx:GraphModule.{name}" for name in ("__new__", "__reduce__", "recompile")],
        {"ffffe1c143ca"},
    ),
    Shortcut(
        _patch_module_in_place,
        [f"torch.fx._symbolic_trace:_PatchedFnSetAttr.{name}" for name in ("patch", "revert")],
        {"cfad665272f4"},
    ),
    Shortcut(_parse_schemas_once, ["torchgen.model:FunctionSchema"], {"44abbbb3ff52"}),
    Shortcut(_remember_type_hints, ["executorch.exir._serialize._dataclass:"], {"a3094e2b2494"}),
    Shortcut(
        _skip_training_patterns,
        [
            f"torchao.quantization.pt2e.qat_utils:{name}"
            for name in (
                "_fold_conv_bn_qat",
                "_fold_conv_bn_qat_helper",
                "_get_quantized_qat_conv_bn_pattern",
            )
        ],
        {"7a6ad760c891"},
    ),
    Shortcut(
        _share_empty_random_state,
        ["torch._decomp.decompositions_for_rng:PhiloxState.reset"],
        {"2c6900bfe020"},
    ),
]
