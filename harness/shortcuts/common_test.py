import dataclasses
import pickle

import torch

from etconform.harness import machine
from etconform.harness.case import Case
from etconform.harness.result import Outcome
from etconform.harness.shortcut import Shortcut
from etconform.harness.shortcuts.common import SHORTCUTS
from etconform.harness.workers.isolation import Worker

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


def test_postponed_code_is_there_when_it_is_needed(run):
    def work(send):
        module = torch.fx.symbolic_trace(lambda x: x + 1)
        next(n for n in module.graph.nodes if n.op == "call_function").update_arg(1, 5)
        module.recompile()
        send(pickle.loads(pickle.dumps(module))(1))
        send("+ 5" in module.recompile().src and "+ 5" in module.code)

    assert list(Worker(work, "fork").until_done()) == [6, True]
