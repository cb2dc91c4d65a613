"""Runs each guide's commands, and holds them to the output that the guide shows."""

import re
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
)
PROGRAMS = {"python": sys.executable}
FINDINGS = ("Not as expected", "First culprit", "INCOMPLETE")


def plain(line):
    """A flow's mark rests on times."""
    return " ".join(FIGURE.sub("#", line).replace(" * ", " ").split())


@pytest.mark.parametrize(
    "guide", ["docs/guides/app.md", "docs/guides/ci.md", "examples/acme/README.md"]
)
def test_it_does_what_it_says(guide, etconform, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    if guide.startswith("examples"):
        shutil.copytree((ROOT / guide).parent, tmp_path, dirs_exist_ok=True)
    commands = 0
    for kind, text in BLOCK.findall((ROOT / guide).read_text()):
        if kind == "python":
            (path := Path(text.splitlines()[0].removeprefix("# "))).parent.mkdir(exist_ok=True)
            path.write_text(text)
            continue
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            program, *arguments = shlex.split(command)
            if program != "etconform":
                subprocess.run([PROGRAMS.get(program, program), *arguments], check=True)
                continue
            ran, commands = etconform(*arguments), commands + 1
            printed = [plain(line) for line in ran.output.splitlines()]
            absent = [s for s in shown if not any(p.startswith(plain(s)) for p in printed)]
            assert not absent, ran.output
            assert ran.status == any(word in step for word in FINDINGS), ran.output
    assert commands >= 4
