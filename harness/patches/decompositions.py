"""Shortcuts through the fixed cost of decomposing a program."""

import contextlib
import copy
import functools
import operator
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.export import decomp_utils, exported_program

from etconform.harness.patches.private import COMPOSITE
from etconform.harness.patches.registrations import UntilRegistration


def remember_composite_operators() -> None:
    """Each decomposition scans all of PyTorch's operators."""
    collect = torch._export.utils._collect_all_valid_cia_ops
    is_preservable = exported_program._is_preservable_cia_op
    ask = functools.cache(lambda op, has_python_kernel: is_preservable(op))

    @UntilRegistration
    def scan() -> set[Any]:
        ask.cache_clear()
        return collect()

    for module in (torch._export.utils, decomp_utils, exported_program):
        setattr(module, "_collect_all_valid_cia_ops", lambda: set(scan()))  # noqa: B010
    # Asked of each key of the decomposition table, always straight after a scan.
    exported_program._is_preservable_cia_op = lambda op: ask(
        op, COMPOSITE in getattr(op, "py_kernels", ())
    )


def remember_decomposition_table() -> None:
    from executorch.exir.program import _program

    remembered = UntilRegistration(_program._default_decomposition_table)

    def fresh_copy() -> Any:
        # The table's own `copy` builds a whole table first.
        table = dict.__new__(decomp_utils.CustomDecompTable)
        vars(table).update({name: copy.copy(part) for name, part in vars(remembered()).items()})
        return table

    _program._default_decomposition_table = fresh_copy


def reuse_kernel_overrides() -> None:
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
                op.py_kernels = {**plan[1], COMPOSITE: decomposition}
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


def skip_idle_decompositions() -> None:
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

    def parts(program: Any) -> list[Any]:
        """What a partitioner could edit. ExecuTorch itself only disguises operators."""
        found = [program]
        for node in program.graph.nodes:
            target = _program.transform_op_to_aten_op.get(str(node.target), node.target)
            found += node, target, node.args, node.kwargs, node.meta.get("val")
        return found

    def prepare_with_fewer_traces(*args: Any, **kwargs: Any) -> Any:
        decompose, traced = programs.run_decompositions, list[Any]()

        def is_idle(program: Any, table: Any) -> bool:
            now = parts(program)
            if len(now) != len(traced) or not all(map(operator.is_, now, traced)):
                return False
            targets = (node.target for node in program.graph.nodes)
            return is_static_and_pure(program) and not any(target in table for target in targets)

        def if_needed(program: Any, *more: Any, **named: Any) -> Any:
            # A partitioner's own call must give it a new program, which it may then edit.
            if sys._getframe(1).f_code is not prepare.__code__ or len(more) != 1 or named:
                return decompose(program, *more, **named)
            if not is_idle(program, *more):
                program = decompose(program, *more)
                traced[:] = parts(program)
            return program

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
