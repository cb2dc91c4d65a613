import subprocess
import sys

import pytest
import torch

from etconform.harness import machine
from etconform.harness.errors import InternalError
from etconform.harness.patches import private
from etconform.harness.result import Stage
from etconform.harness.tracker import Tracker


@pytest.mark.parametrize("name", [*private.NAMES, *private.GETTERS, *private.MAKERS])
def test_the_installed_release_has(name):
    assert getattr(private, name) is vars(private)[name]


def test_importing_the_table_imports_none_of_them():
    script = (
        f"import sys, {private.__name__}, etconform.harness.graph.names\n"
        "print({'torch', 'torchao', 'executorch'} & sys.modules.keys())"
    )
    script = f"import sys; sys.path[:] = {sys.path!r}\n{script}"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("table", "entry", "named"),
    [
        (private.NAMES, "torch:_gone", "torch._gone"),
        (private.NAMES, "executorch.exir._gone:Cord", "executorch.exir._gone.Cord"),
        (private.GETTERS, "torch:Tensor._gone", "torch.Tensor._gone"),
        (private.MAKERS, ("torch:Tensor._gone", True), "torch.Tensor._gone"),
    ],
)
def test_an_absent_name_is_our_fault(monkeypatch, table, entry, named):
    monkeypatch.setitem(table, "gone", entry)
    tracker = Tracker.aside()
    with tracker.ending(), tracker.stage(Stage.LOWER):
        _ = private.gone
    package = named.partition(".")[0]
    [failure] = tracker.attempt.failures
    assert failure.internal_error and failure.blame is None
    assert f"needs {named}," in failure.message
    assert f"{package} {machine.version(package)}" in failure.message


def test_a_patch_is_undone_and_never_adds_a_name():
    original = torch.nn.Module.eval
    with pytest.raises(KeyError), private.patched("torch.nn:Module.eval", lambda _: lambda _: 1):
        assert torch.nn.Identity().eval() == 1
        raise KeyError
    assert torch.nn.Module.eval is original
    with pytest.raises(InternalError, match="_gone"), private.patched("torch:_gone", id):
        pass


def test_registrations_show_a_new_operator():
    before = private.registrations()
    assert private.registrations() == before
    library = torch.library.Library("etconform_private_test", "DEF")
    library.define("nothing(Tensor x) -> Tensor")
    assert private.registrations() != before
