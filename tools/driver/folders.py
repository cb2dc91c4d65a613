"""Finds the cases in a folder of the user's. No file that may be one is passed over."""

import ast
import itertools
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from etconform.harness.authoring import saved_program
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.case import NamedCase


def named_cases(folder: Path, suite: str, plugins: Collection[Path]) -> list[NamedCase]:
    """A file with no `model()` is a case that does not build, unless another file imports it."""
    files = list(_files(folder))
    imports = {path: set(_imported(path)) for path in (*files, *plugins) if path.suffix == ".py"}
    left_out, found = {path.resolve() for path in plugins}, []
    for path in files:
        parts = path.relative_to(folder).with_suffix("").parts
        if any(part.startswith("_") for part in parts) or path.resolve() in left_out:
            continue
        if path.suffix == saved_program.SUFFIX:
            case = saved_program.SavedProgram(path).named_case()
        else:
            used = (names for other, names in imports.items() if other != path)
            module = path.absolute().with_suffix("")
            homes = {module, *(p for p in module.parents if folder.absolute() in p.parents)}
            if CaseFile(path).is_a_helper() and any(homes & places for places in used):
                continue
            case = CaseFile(path).named_case()
        name = f"{suite}/{'.'.join(parts)}"
        found.append(replace(case, base_name=name, is_users=True, explores=True))
    return found


def _files(folder: Path) -> Iterator[Path]:
    for place, below, names in os.walk(folder, onerror=_raise, followlinks=True):
        above = (p.resolve() for p in Path(place).parents if p.is_relative_to(folder))
        if Path(place).resolve() in above or "pyvenv.cfg" in names:
            below.clear()
            continue
        below[:] = sorted(name for name in below if not name.startswith("."))
        for path in (Path(place, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix in (".py", saved_program.SUFFIX):
                yield path


def _imported(path: Path) -> Iterator[Path]:
    """Where each module that it imports would be, with no suffix, in any folder above it."""
    try:
        nodes = ast.walk(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = (getattr(node, "module", None) or "").split(".")
            for alias in node.names:
                words = list(filter(None, [*package, *alias.name.split(".")]))
                for root, end in itertools.product(path.absolute().parents, range(len(words))):
                    yield root.joinpath(*words[: end + 1])


def _raise(error: OSError) -> None:
    raise error
