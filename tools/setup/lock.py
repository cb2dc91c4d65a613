"""Rewrites every hash-locked requirements file from its `.in` file.

Pins that still fit are kept. Arguments go to `uv pip compile`: `--upgrade-package numpy`.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REQUIREMENTS = ROOT / "requirements"
OVERLAID = ("backends", "reporting", "suites", "tools")
HEADER = "# Written by tools/lock.\n"


def entries(lock: Path) -> list[str]:
    """Each requirement of a lock file with its hashes, or none if there is no such file yet."""
    text = lock.read_text() if lock.exists() else ""
    return re.findall(r"^\w.*\n(?: .*\n)*", text, flags=re.MULTILINE)


def pin(entry: str) -> str:
    """The `name==version` of an entry."""
    return entry.split()[0]


def name(entry: str) -> str:
    return entry.partition("==")[0]


def resolve(sources: Sequence[Path], preferred: Sequence[str], flags: Sequence[str]) -> list[str]:
    """Pins `sources` for every platform, keeping those of the `preferred` entries that fit."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "lock.txt")
        output.write_text("".join(preferred))
        command = [str(ROOT / "tools/setup/uv"), "pip", "compile", "--quiet", "--universal"]
        command += ["--python-version=3.11", "--generate-hashes", "--no-annotate", "--no-header"]
        subprocess.run([*command, f"--output-file={output}", *flags, *sources], check=True)
        return entries(output)


def write(lock: Path, resolved: Sequence[str]) -> None:
    lock.write_text(HEADER + "".join(resolved))
    print(f"{lock.relative_to(ROOT)}: {len(resolved)} pins")


def lock_overlay(source: Path, base: Sequence[str], flags: Sequence[str]) -> None:
    """Locks what a backend or a suite needs beyond the base environment, or at another version."""
    lock = source.with_suffix(".txt")
    locked = entries(lock)
    shadowed = {name(entry) for entry in locked}
    preferred = locked + [entry for entry in base if name(entry) not in shadowed]
    resolved = resolve([REQUIREMENTS / "base.in", source], preferred, flags)
    installed = {pin(entry) for entry in base}
    write(lock, [entry for entry in resolved if pin(entry) not in installed])


def main(flags: Sequence[str]) -> None:
    for source in sorted(REQUIREMENTS.glob("*.in")):
        lock = source.with_suffix(".txt")
        write(lock, resolve([source], entries(lock), flags))
    base = entries(REQUIREMENTS / "base.txt")
    for source in sorted(s for top in OVERLAID for s in (ROOT / top).rglob("requirements.in")):
        lock_overlay(source, base, flags)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # uv has said why.
