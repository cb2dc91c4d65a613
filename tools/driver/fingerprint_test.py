import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.flow import Flow
from etconform.harness.plan import Plan, Workload
from etconform.harness.settings import Settings
from etconform.tools.driver import catalog, fingerprint

FILES = {
    "ours/suite.py": "import editable_torch",
    "ours/baselines/operators.mine.txt": "",
    "mine/plugin.py": "import os, helper\ndef later():\n    from kit.deep import thing",
    "mine/helper.py": "import vendor\n__import__('by_name')",
    "mine/by_name.py": "",
    "mine/kit/deep.py": "",
    "mine/repro.py": "",
    "mine/baselines/operators.mine.txt": "",
    "models/net.py": "import layers",
    "models/layers.py": "",
    "device/run.py": "import board",
    "device/board.py": "",
    "site/vendor/lib.so": "",
    "site/vendor-1.dist-info/entry_points.txt": "[etconform.flows]\nacme = acme.flows",
    "site/vendor-1.dist-info/METADATA": "Name: vendor",
    "site/sdk-1.dist-info/direct_url.json": '{"dir_info": {"editable": true}}',
    "site/sdk-1.dist-info/METADATA": "Name: sdk",
    "src/acme/kernels.py": "",
    "src/sdk/__init__.py": "",
    "checkout/exir/passes.py": "",
}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "src/editable_torch").mkdir()
    (tmp_path / "src/editable_torch/exir").symlink_to(tmp_path / "checkout/exir")
    (tmp_path / "checkout/exir/loop").symlink_to(tmp_path / "checkout")
    monkeypatch.chdir(tmp_path)
    words = ("sh", "-c", "python device/run.py --fast")
    settings = Settings(executor_command=words, plugins=(Path("mine/plugin.py"),))
    case = CaseFile(Path("models/net.py")).named_case()
    workload = Workload(catalog.executing(Flow("mine"), settings), [case], print)
    stdlib = os.path.dirname(os.__file__)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), str(tmp_path / "src"), stdlib])
    monkeypatch.setattr(fingerprint, "_our_folders", lambda: [tmp_path / "ours"])
    return Plan([workload], settings)


def changes(before, after):
    return [part for part in before if before[part] != after[part]]


@pytest.mark.parametrize(
    ("file", "parts"),
    [
        ("ours/suite.py", ["etconform"]),
        ("mine/plugin.py", ["plugins"]),
        ("mine/helper.py", ["plugins"]),
        ("mine/by_name.py", ["plugins"]),
        ("mine/kit/deep.py", ["plugins"]),
        ("src/acme/kernels.py", ["plugins"]),
        ("models/net.py", ["cases"]),
        ("models/layers.py", ["cases"]),
        ("device/run.py", ["executor"]),
        ("device/board.py", ["executor"]),
        ("site/vendor/lib.so", ["packages"]),
        ("src/sdk/__init__.py", ["packages"]),
        ("checkout/exir/passes.py", ["packages"]),
        ("mine/repro.py", []),
        ("mine/baselines/operators.mine.txt", []),
        ("ours/baselines/operators.mine.txt", []),
    ],
)
def test_an_edit(plan, file, parts):
    before = fingerprint.of(plan)
    Path(file).write_text(FILES[file] + "\n# edited")
    assert changes(before, fingerprint.of(plan)) == parts


def test_a_fresh_checkout_is_the_same_code(plan):
    before = fingerprint.of(plan)
    for file in ("ours/suite.py", "mine/plugin.py", "device/run.py"):
        os.utime(file, (0, 0))
    assert fingerprint.of(plan) == before


def test_a_commands_words(plan):
    settings = replace(plan.settings, executor_command=("sh", "-c", "python device/run.py"))
    after = fingerprint.of(replace(plan, settings=settings))
    assert changes(fingerprint.of(plan), after) == ["executor"]
