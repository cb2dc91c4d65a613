"""What another ExecuTorch's schemas lack of ours. A runtime cannot name what it does not know."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from etconform.harness import machine

# Of a table, and of a member of a union or an enum.
_NAME = re.compile(r"(?m)^\s*(?:table\s+(\w+)|([A-Z]\w+)\s*[:,=])")


def lacking(theirs: Sequence[Path], backend: str | None) -> list[str]:
    """`theirs` are the folders of its package. With no `backend`, it is the program's schema."""
    ours = machine.package_folders("executorch")
    known = _names(theirs, backend)
    return sorted(_names(ours, backend) - known) if known else []


def _names(package: Iterable[Path], backend: str | None) -> set[str]:
    folders = []
    for root in package:
        # A backend's id starts with the name of its folder.
        homes = (h for h in root.glob("backends/*") if (backend or "").lower().startswith(h.name))
        folders += [home / "serialization" for home in homes] if backend else [root / "exir"]
    texts = (path.read_text(errors="replace") for f in folders for path in f.rglob("*.fbs"))
    return {table or member for text in texts for table, member in _NAME.findall(text)}
