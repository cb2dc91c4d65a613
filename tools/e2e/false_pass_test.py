"""Crosses planted faults with every way in. If a fault struck, the command does not exit 0.

The tables are in `planted`. A new command or option fails this test until it has a row there.
"""

import gc
import importlib
import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import etconform
from etconform.harness import options
from etconform.harness.case import Given
from etconform.harness.fuzzer import fuzzing
from etconform.harness.options import Affects
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.workers import memory
from etconform.language_models.limits import CostLimits
from etconform.language_models.request import Request
from etconform.tools.cli import app
from etconform.tools.cli.commands import fix
from etconform.tools.e2e.planted import changes, faults, language_model
from etconform.tools.e2e.planted.changes import CHANGES
from etconform.tools.e2e.planted.mistakes import ADDMM, LOADS_FIRST, TWO_OUTPUTS, VERDICTS
from etconform.tools.e2e.planted.scene import ARM, Scene
from etconform.tools.e2e.planted.ways import LANGUAGE_MODEL, OPTIONS, OTHER_COMMANDS, WAYS

CELLS = [(name, fault) for name, way in WAYS.items() for fault in ("nothing", *way.reached_by)]
SETTINGS = options.declared(Settings)
RUN = "run ./one -l planted"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    os.environ[faults.FOLDER] = str(folder)
    faults.reset()
    # Once, so that each fork has what lowering imports.
    for flow in faults.FLOWS[:2]:
        host.set_up(flow, Settings())
        host.warm_up(flow, Settings())
    (folder / "plugin.py").write_text(f"from {faults.__name__} import FLOWS")
    language_model.save(folder / LANGUAGE_MODEL)
    gc.freeze()


@pytest.fixture
def scene(planted, etconform, monkeypatch):
    monkeypatch.setattr(host, "warm_up", lambda *arguments, **keywords: None)
    monkeypatch.setattr(memory, "make_forks_cheap", lambda: None)
    monkeypatch.setattr(fuzzing, "_ROUND", 4)
    return Scene(etconform)


@pytest.mark.parametrize(("way", "fault"), CELLS)
def test_a_fault_that_struck_is_no_pass(scene, way, fault):
    ran = scene.play(WAYS[way].steps, fault)
    assert faults.has_struck() == (fault != "nothing"), ran.output
    assert WAYS[way].says_all_is_well(ran) != faults.has_struck(), ran.output
    assert faults.has_struck() or WAYS[way].warns in ran.output


def test_every_command_option_and_fault_has_a_row():
    words = {word.partition("=")[0] for way in WAYS.values() for word in way.words}
    assert app.COMMANDS.keys() - words == OTHER_COMMANDS
    for kind in (Settings, Given, Request, CostLimits):
        for name, option in options.declared(kind).items():
            flag = OPTIONS.get(name, f"--{option.flag}").split()[0].partition("=")[0]
            assert option.affects == Affects.DISPLAY or flag in words, name
    assert OPTIONS.keys() == {n for n, one in SETTINGS.items() if one.affects in Affects.RESULTS}
    unused = {*faults.WRONG, *faults.DEATHS, *faults.ERRORS} - {fault for _, fault in CELLS}
    assert unused == {"on_large_values"}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_two_runs_is_seen(scene, change):
    scene.write(changes.FILES)
    changes.save("weights", 1)
    changes.save("inputs", 1)
    command = CHANGES[change].command
    assert scene.run(command).status == 0
    # The first run's work is used, though the files' metadata has changed.
    for path in Path("changing").glob("*.py"):
        path.chmod(0o600)
    assert scene.play([command], "death_in_lower").status == 0
    CHANGES[change].make()
    assert scene.play([command], "on_large_values").status == 1 and faults.has_struck()


@pytest.mark.parametrize("flags", ["--cache=cache", "--results=r.jsonl --resume"])
def test_an_edit_that_changes_no_tensor_is_seen(scene, flags):
    assert scene.run(f"{RUN} {flags}").status == 0
    shapes = "def dynamic_shapes(): return [{0: torch.export.Dim('n', max=5)}]"
    scene.write({"one/m.py": Path("one/m.py").read_text() + shapes})
    assert scene.play([f"{RUN} {flags}"], "at_another_size").status == 1


def test_a_users_export_is_never_resumed(scene):
    scene.write({"mine/m.py": Path("exports.py").read_text()})
    command = "run ./mine --results=r.jsonl --resume"
    assert scene.play([command, ARM, command], "always").status == 1


def test_given_inputs_keep_their_place_among_the_calls(scene):
    scene.write({"m.py": LOADS_FIRST})
    np.save("x.npy", np.ones((2, 3), np.float32))
    assert "addmm_ignores_scales" in scene.run("check m.py -l planted --inputs x.npy").output


def test_the_api_judges_a_model_as_it_is_patched(scene, monkeypatch):
    scene.write({"net.py": ADDMM.replace("2.5", "ALPHA") + "ALPHA = 1"})
    monkeypatch.syspath_prepend(Path.cwd())
    net = importlib.import_module("net")

    def passes():
        return etconform.check(net.model(), net.inputs(), faults.FLOWS[0]).result.passed

    assert passes()
    with monkeypatch.context() as patch:
        patch.setattr(net, "ALPHA", 2.5)
        assert not passes()
    monkeypatch.setattr(net.Net, "forward", lambda self, x: self.b.addmm(x, self.w, alpha=2.5))
    assert not passes()


@pytest.mark.parametrize("name", OPTIONS)
def test_runs_with_other_options_share_nothing(scene, name):
    """If they did, the second would lower nothing, and so not die."""
    first = f"{RUN} --results=r.jsonl --cache=cache {OPTIONS[name]}"
    assert scene.run(first).status == 0
    resumed = scene.play([f"{RUN} --results=r.jsonl --resume"], "death_in_lower")
    is_refused = resumed.status == 2 and "cannot resume" in resumed.output
    assert is_refused or (resumed.status == 1 and faults.has_struck()), resumed.output
    faults.reset()
    cached = scene.play([f"{RUN} --cache=cache"], "death_in_lower")
    assert cached.status == (SETTINGS[name].affects == Affects.LOWERING), cached.output


@pytest.mark.parametrize(
    ("source", "then", "now", "flags", "renames"),
    [
        pytest.param(None, faults.SLIGHTLY, "always", "", False, id="much worse"),
        pytest.param(TWO_OUTPUTS, "nothing", "always", "", False, id="another output"),
        pytest.param(ADDMM, "nothing", "nothing", "", True, id="another known cause"),
        pytest.param(ADDMM, "nothing", "always", "--seed=1", False, id="an unknown cause"),
    ],
)
def test_a_known_failure_that_changes_is_not_known(scene, source, then, now, flags, renames):
    scene.write({"one/m.py": source} if source else {})
    assert scene.play([f"{RUN} --results=old.jsonl --update_baseline"], then).status == 0
    assert scene.play([f"{RUN} {flags}"], then).status == 0
    for path in (Path("old.jsonl"), *Path("one/baselines").iterdir()) if renames else ():
        path.write_text(path.read_text().replace("addmm_ignores_scales", "bias_not_broadcast"))
    assert scene.play([f"{RUN} --results=new.jsonl {flags}"], now).status == 1
    assert scene.run("diff old.jsonl new.jsonl").status == 1


@pytest.mark.parametrize("name", VERDICTS)
def test_check_and_run_give_one_verdict(scene, name):
    verdict = VERDICTS[name]
    scene.write({f"mine/{verdict.place}": verdict.source})
    for command in (f"check mine/{verdict.place}", "run ./mine"):
        ran = scene.run(f"{command} {verdict.flags}")
        assert ran.status == verdict.status and verdict.words in ran.output, ran.output


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fix one/m.py -l planted", "model.pte"),
        ("reduce addmm.py -l planted --minutes=0.001", "repro.py"),
        (RUN, "backend_test_report.csv"),
        *((f"{RUN} --cache=. --cache_size=0.000001", f"{d}/mine") for d in ("entries", "programs")),
    ],
)
def test_no_file_is_replaced_or_removed_unasked(scene, command, name):
    # Too large for the cache to keep, were it the cache's own.
    mine = "mine" * 1000
    scene.write({name: mine, "addmm.py": ADDMM})
    os.utime(name, (0, time.time() - 1e8))
    scene.run(command)
    assert Path(name).read_text() == mine


def test_a_write_that_fails_leaves_the_old_file(scene, monkeypatch):
    def copy_half(source, target):
        Path(target).write_text("half")
        raise OSError(28, "No space left on device")

    scene.write({"m.pte": "mine"})
    monkeypatch.setattr(fix, "shutil", SimpleNamespace(copyfile=copy_half))
    assert scene.run("fix one/m.py -l planted -o m.pte").status
    assert [path.read_text() for path in Path().glob("*m.pte*")] == ["mine"]
