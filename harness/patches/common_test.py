import dataclasses
import functools
import operator
import pickle

import pytest
import torch
from executorch.exir.backend.partitioner import Partitioner, PartitionResult
from executorch.exir.program import _program as exir

from etconform.harness import machine
from etconform.harness.case import Case
from etconform.harness.patches.common import SHORTCUTS
from etconform.harness.result import Outcome
from etconform.harness.shortcut import Shortcut, stepped_aside, taken
from etconform.harness.workers.isolation import Worker

aten, COMPOSITE = torch.ops.aten, torch._C.DispatchKey.CompositeImplicitAutograd

# Before any fixture applies them.
FITTING = [shortcut.digest() in shortcut.digests for shortcut in SHORTCUTS]


def test_every_shortcut_fits_the_supported_releases():
    assert all(FITTING) or machine.version("executorch") not in ("1.5.1", "1.6.0")


def test_a_shortcut_steps_aside_from_other_source():
    applied = []
    shortcut = Shortcut(lambda: applied.append(True), ["pickle:whichmodule"], set())
    assert not shortcut.take()
    assert not dataclasses.replace(shortcut, relies_on=["pickle:absent"]).take()
    assert not applied
    assert dataclasses.replace(shortcut, digests={shortcut.digest()}).take()
    assert applied


def test_a_shortcut_is_applied_once():
    applied = []

    def _count_calls():
        applied.append(True)

    shortcut = Shortcut(_count_calls, ["pickle:whichmodule"], set())
    shortcut = dataclasses.replace(shortcut, digests={shortcut.digest()})
    assert shortcut.take() and dataclasses.replace(shortcut).take()
    assert (applied, shortcut.name) == ([True], "count_calls")
    assert len({shortcut.name for shortcut in SHORTCUTS}) == len(SHORTCUTS)


def test_a_shortcut_that_steps_aside_is_recorded():
    def _for_another_release():
        pass

    shortcut = Shortcut(_for_another_release, ["pickle:whichmodule"], {"0" * 12})
    assert not shortcut.take()
    assert shortcut.name in stepped_aside() and shortcut.name not in taken()
    assert dataclasses.replace(shortcut, digests={shortcut.digest()}).take()
    assert shortcut.name in taken() and shortcut.name not in stepped_aside()


def test_a_shortcut_steps_aside_from_a_plugins_patch(monkeypatch):
    shortcuts = [Shortcut(list, [f"pickle:{name}"], ()) for name in ("whichmodule", "_Framer")]
    assert all(shortcut.digest() for shortcut in shortcuts)
    monkeypatch.setattr(pickle, "whichmodule", functools.wraps(pickle.whichmodule)(lambda: None))
    monkeypatch.setattr(pickle._Framer, "write", lambda: None)
    assert not any(shortcut.digest() for shortcut in shortcuts)


def test_an_operator_registered_by_a_case_is_decomposed(run):
    def composite():
        library = torch.library.Library("etconform_test", "DEF")
        library.define("triple(Tensor x) -> Tensor")
        library.impl("triple", lambda x: x + x + x, "CompositeImplicitAutograd")
        return Case(lambda x, _=library: torch.ops.etconform_test.triple(x), [torch.randn(3)])

    def opaque():
        @torch.library.custom_op("etconform_test::opaque", mutates_args=())
        def opaque(x: torch.Tensor) -> torch.Tensor:
            return x.float().sin()

        opaque.register_fake(torch.empty_like)
        return Case(lambda x: opaque(x), [torch.randn(3)])

    # With two cases, the tables have been remembered by the warm-up.
    results = run(composite=composite, opaque=opaque)
    assert results["composite"].result == Outcome.SUCCESS, results["composite"].error
    assert results["composite"].undelegated_ops == {"aten::add.Tensor": 2}
    assert results["opaque"].error == "no portable kernel for etconform_test::opaque"


def in_a_fork(work):
    """With the shortcuts, which `run` has taken. What `work` registers ends with the fork."""
    worker = Worker(lambda send: send(work()), "fork")
    answers = list(worker.until_done())
    assert answers, worker.log
    return answers[0]


def operators(program):
    return [str(node.target) for node in program.graph.nodes if node.op == "call_function"]


def test_a_replaced_decomposition_is_used_until_it_is_put_back(run):
    def work():
        program = torch.export.export(torch.nn.Mish(), (torch.ones(2),))
        program = program.run_decompositions({})
        table, key = torch._decomp.decomposition_table, aten.mish.default
        found = []
        for decomposition in (table[key], torch.sin, torch.cos, table[key]):
            table[key] = decomposition
            found += [operators(program.run_decompositions(exir._default_decomposition_table()))]
        return found

    before, sine, cosine, after = in_a_fork(work)
    assert (sine, cosine, after) == (["aten.sin.default"], ["aten.cos.default"], before)


def test_the_tables_follow_kernels_that_are_replaced_or_removed(run):
    def work():
        def state():
            table = exir._default_decomposition_table()
            return table[aten.square.default] is torch.sin, op in table

        library = torch.library.Library("etconform_kernels", "DEF")
        library.define("twice(Tensor x) -> Tensor")
        library.impl("twice", torch.clone, "CPU")
        op = torch.ops.etconform_kernels.twice.default
        found = [state()]
        op.py_kernels[COMPOSITE] = aten.square.default.py_kernels[COMPOSITE] = torch.sin
        found += [state()]
        del op.py_kernels[COMPOSITE]
        aten.square.default.py_kernels[COMPOSITE] = torch.cos
        return [*found, state()]

    assert in_a_fork(work) == [(False, False), (True, True), (False, False)]


def test_an_operator_that_is_defined_again_is_another(run):
    def work():
        found = []
        for key in ("CPU", "CompositeImplicitAutograd", "CPU"):
            with torch.library._scoped_library("etconform_again", "FRAGMENT") as library:
                library.define("same(Tensor x) -> Tensor")
                library.impl("same", torch.clone, key)
                op = torch.ops.etconform_again.same.default
                found += [op in exir._default_decomposition_table()]
        return found

    assert in_a_fork(work) == [False, True, False]


class Editing(Partitioner):
    """Leaves a relu in place of the sine, at one of its two hooks."""

    def __init__(self, early):
        self.early = early

    def edit(self, program):
        for node in program.graph.find_nodes(op="call_function", target=aten.sin.default):
            node.target = aten.relu.default
        program.graph_module.recompile()
        return program

    def transform_for_pre_decomposition(self, program):
        return self.edit(program.run_decompositions({})) if self.early else program

    def ops_to_not_decompose(self, program):
        self.edit(program)
        return [], lambda node: True

    def partition(self, program):
        return PartitionResult(program, {})


class Sine(torch.nn.Module):
    def forward(self, x):
        return x.sin()


@pytest.mark.parametrize("early", [True, False])
def test_a_partitioners_edit_is_traced(run, early):
    def work():
        traced, decompose = [], torch.export.ExportedProgram.run_decompositions

        def spy(program, table):
            traced.extend(operators(program))
            return decompose(program, table)

        torch.export.ExportedProgram.run_decompositions = spy
        program = torch.export.export(Sine(), (torch.ones(2),))
        exir.to_edge_transform_and_lower(program, partitioner=[Editing(early)])
        return traced

    assert "aten.relu.default" in in_a_fork(work)


def adding(number):
    """A module that torch itself has recompiled, and its one operator."""
    module = torch.fx.symbolic_trace(lambda x: x + number)
    return module, next(node for node in module.graph.nodes if node.op == "call_function")


def test_postponed_code_is_there_when_it_is_needed(run):
    def work():
        module, node = adding(1)
        node.update_arg(1, 5)
        module.graph = module.graph
        postponed = "_code" not in vars(module)
        return postponed, pickle.loads(pickle.dumps(module))(1), "+ 5" in module.recompile().src

    assert in_a_fork(work) == (True, 6, True)


@pytest.mark.parametrize("use", [lambda m: m, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize("edit", ["argument", "target", "erase", "codegen"])
def test_an_edit_does_not_run_until_it_is_recompiled(run, edit, use):
    def work():
        module, node = adding(1)
        if edit == "argument":
            node.update_arg(1, 5)
        elif edit == "target":
            node.target = operator.mul
        elif edit == "erase":
            node.replace_all_uses_with(node.args[0])
            module.graph.erase_node(node)
        else:
            module.graph.on_generate_code(lambda _: lambda body: ["return 0\n"])
        before = use(module)(10)
        module.recompile()
        return before, module(10)

    after = {"argument": 15, "target": 10, "erase": 10, "codegen": 0}[edit]
    assert in_a_fork(work) == (11, after)


def test_running_a_module_does_not_recompile_those_inside_it(run):
    def work():
        (outer, _), (inner, node) = adding(1), adding(2)
        outer.inner = inner
        outer.graph = outer.graph
        node.update_arg(1, 5)
        return outer(10), inner(10)

    assert in_a_fork(work) == (11, 12)


def test_code_that_does_not_compile_fails_at_once(run):
    def work():
        module, node = adding(1)
        node.update_arg(1, object())
        with pytest.raises(SyntaxError):
            torch.fx.GraphModule(module, module.graph)
        return True

    assert in_a_fork(work)
