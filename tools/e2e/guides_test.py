"""Runs the commands of the guides and the manual, and holds them to the output that is shown."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Through Bazel's links, to the source tree: it does not link a folder that it ignores.
ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These differ between processors.
FIGURE = re.compile(
    r"[\d.]+ ms( \(.*?\))?|<?\d+%|(?<=  )1(?=  )|-?\d+\.\d+(e[-+]\d+)?|\d+e-\d+|worst at \[.*\]"
    r"|over \d+ loads|\.\w+\.safetensors"
)
PROGRAMS = {"python": sys.executable}
FINDINGS = ("Not as expected", "First culprit", "INCOMPLETE")
GUIDES = ("docs/guides/app.md", "docs/guides/ci.md", "examples/acme/README.md")
MANUAL = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))


def plain(line):
    """A flow's mark rests on times."""
    return " ".join(FIGURE.sub("#", line).replace(" * ", " ").split())


def write_files(page):
    for kind, text in BLOCK.findall((ROOT / page).read_text()):
        if kind == "python":
            (path := Path(text.splitlines()[0].removeprefix("# "))).parent.mkdir(exist_ok=True)
            path.write_text(text)


def steps(page):
    blocks = (text for kind, text in BLOCK.findall((ROOT / page).read_text()) if kind == "console")
    return [step for text in blocks for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]


def take(step, etconform, findings):
    command, *shown = step.splitlines()
    program, *arguments = shlex.split(command)
    if program != "etconform":
        subprocess.run([PROGRAMS.get(program, program), *arguments], check=True)
        return
    ran = etconform(*arguments)
    printed = [plain(line) for line in ran.output.splitlines()]
    absent = [s for s in shown if not any(p.startswith(plain(s)) for p in printed)]
    assert not absent, ran.output
    assert ran.status == any(word in step for word in findings), ran.output


@pytest.mark.parametrize("guide", GUIDES)
def test_it_does_what_it_says(guide, etconform, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    if guide.startswith("examples"):
        shutil.copytree((ROOT / guide).parent, tmp_path, dirs_exist_ok=True)
    write_files(guide)
    assert sum(step.startswith("etconform") for step in steps(guide)) >= 4
    for step in steps(guide):
        take(step, etconform, FINDINGS)


@pytest.mark.parametrize(
    "step",
    [step for page in MANUAL for step in steps(page)],
    ids=lambda step: "-".join(step.split()[1:3]),
)
def test_a_sample_in_the_manual_is_what_is_printed(step, etconform, tmp_path):
    shutil.copytree(ROOT / "tools/e2e/testdata/manual", tmp_path, dirs_exist_ok=True)
    write_files(GUIDES[0])
    if re.match(r".* (net|old)\.pte", step):
        runpy.run_path("export.py")
    take(step, etconform, (*FINDINGS, "FAILED", "ruined", "slower"))
