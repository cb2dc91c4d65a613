"""Finds dependencies by watching what this process imports, reads, lists and starts.

A forked worker inherits what its parent has seen, and adds a layer of its own.
"""

import contextlib
import functools
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etconform.harness.dependencies import libraries, scan, states

_NOT_FILES = ("/proc/", "/sys/", "/dev/", "/memfd:")
# Native code opens these, out of Python's sight.
_WEIGHTS = (".safetensors", ".pt2", ".pt", ".onnx", ".gguf", ".h5")
_QUOTED_PATH = re.compile(rb"""["']([^"'\n\0]+\.\w+)["']""")


@dataclass
class _Seen:
    """`waiting` and `imports` are for the next layer. `opened` says what each file then was."""

    is_on: bool = False
    waiting: set[str] = field(default_factory=set)
    opened: dict[str, object] = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)
    known: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    loaded: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    scratch: tuple[str, ...] = _NOT_FILES


_seen = _Seen()


@contextlib.contextmanager
def watching(is_on: bool = True) -> Iterator[None]:
    if is_on:
        _listen()
    was_on, _seen.is_on = _seen.is_on, is_on
    try:
        yield
    finally:
        _seen.is_on = was_on


def from_now_on(scratch: str) -> None:
    """In a worker. What lies in its `scratch` folder is of its own making."""
    _listen()
    _seen.is_on, _seen.scratch = True, (*_seen.scratch, f"{scratch}/")


def so_far() -> frozenset[str]:
    """For a worker that is spawned, and so inherits nothing."""
    return frozenset(_seen.waiting)


def new_dependencies(told: frozenset[str] = frozenset()) -> set[str]:
    """Since the last call, in this process or in the one that it was forked from."""
    with watching(False):
        found = {*told, *_seen.waiting} | ({*_of_modules(), *_of_libraries()} - _seen.known)
        found |= {named for dependency in found for named in _weights_named_in(dependency)}
    _seen.waiting.clear()
    _seen.known |= found
    return {
        dependency
        for dependency in found
        if not f"{states.path_of(dependency)}/".startswith(_seen.scratch)
    }


def was_replaced(dependency: str) -> bool:
    """Since it was first read. A copy that keeps its source's time looks old."""
    path = states.path_of(dependency)
    is_read = dependency.startswith(states.CONTENT) and _seen.opened.get(path)
    return bool(is_read) and _seen.opened[path] != _identity(path)


def _of_modules() -> Iterator[str]:
    """Their files, and each place where a new file would be imported instead."""
    new = [*itertools.takewhile(lambda name: name not in _seen.modules, reversed(sys.modules))]
    _seen.modules.update(new)
    for name in new:
        # Not `getattr`, which a lazy module answers by importing.
        file = _attributes(name).get("__file__")
        if isinstance(file, str) and os.path.isabs(file) and not libraries.is_runtime(file, ()):
            yield f"{states.CONTENT} {file}"
    for name in {*new, *_seen.imports}:
        parent, _, last = name.rpartition(".")
        if not parent or name not in sys.modules:
            folders = _attributes(parent).get("__path__", ()) if parent else sys.path
            yield from (f"{states.MODULE} {os.path.join(folder, last)}" for folder in folders)
    _seen.imports.clear()


def _attributes(module: str) -> dict[str, Any]:
    try:
        return object.__getattribute__(sys.modules.get(module), "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}


def _of_libraries() -> Iterator[str]:
    torch = sys.modules.get("torch")
    used = {*_seen.called, *(torch.ops.loaded_libraries if torch else ())}
    only_loaded = {*map(os.path.realpath, _seen.loaded)} - {*map(os.path.realpath, used)}
    # A library counts by the name that it was opened by too, since that may be a link.
    for path in {*libraries.mapped(), *_seen.loaded}:
        if (dependency := f"{states.CONTENT} {path}") not in _seen.known:
            real = os.path.realpath(path) if path in _seen.loaded else path
            yield from () if libraries.is_runtime(real, only_loaded) else [dependency]


def _weights_named_in(dependency: str) -> Iterator[str]:
    path = states.path_of(dependency)
    if (
        dependency.startswith(states.CONTENT)
        and path.endswith(".py")
        and not states.is_installed(path)
    ):
        with contextlib.suppress(OSError):
            for name in filter(
                _is_weights, map(os.fsdecode, _QUOTED_PATH.findall(Path(path).read_bytes()))
            ):
                for place in {name, os.path.join(os.path.dirname(path), name)} - _seen.written:
                    yield f"{states.CONTENT} {place}"


def _is_weights(path: str) -> bool:
    return path.endswith(_WEIGHTS)


@functools.cache
def _listen() -> None:
    """None of this can be undone."""
    sys.addaudithook(_hear)
    sys.meta_path.insert(0, _Imports)
    for owner, names in ((os.path, "exists isfile isdir"), (Path, "exists is_file is_dir")):
        for name in names.split():
            setattr(owner, name, _noting_presence(getattr(owner, name)))


class _Imports:
    """Finds nothing, and so hears of imports that fail too."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if _seen.is_on:
            _seen.imports.add(name)


def _noting_presence(ask: Callable[..., bool]) -> Callable[..., bool]:
    @functools.wraps(ask)
    def noting(path: Any, *more: Any, **named: Any) -> bool:
        if _seen.is_on:
            _note(states.CONTENT if _is_weights(_text(path)) else states.PRESENCE, path)
        return ask(path, *more, **named)

    return noting


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _seen.is_on and event in _EVENTS:
        _EVENTS[event](*arguments)


def _text(path: Any) -> str:
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""


def _note(kind: str, path: Any) -> None:
    if (text := _text(path)) and text not in _seen.written:
        _seen.waiting.add(f"{kind} {text}")


def _opened(path: Any, _: Any, flags: int) -> None:
    text = _text(path)
    if flags & os.O_TRUNC or (flags & os.O_CREAT and flags & os.O_EXCL):
        _seen.written.add(text)
    elif text.endswith(".pyc"):
        with contextlib.suppress(ValueError):
            text = importlib.util.source_from_cache(text)
    if flags & os.O_ACCMODE != os.O_WRONLY:
        _note(states.CONTENT, text)
        if text not in _seen.opened and not states.is_installed(text):
            _seen.opened[text] = _identity(text)


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _listed(folder: Any) -> None:
    # Imports list all of `sys.path`, where results are written too. `MODULE` serves them.
    caller = sys._getframe(2).f_globals.get("__name__", "")
    if "importlib" not in caller:
        _note(states.LISTING, "." if folder is None else folder)


def _started(program: Any, words: Any, folder: Any = None, _: Any = None) -> None:
    """What it reads is out of sight, so the code beside a script of the user's counts too."""
    with watching(False):
        words = [program, *([words] if _text(words) else words)]
        for path in scan.files_in_command(map(_text, words), _text(folder)):
            if scan.is_code(path) and not (
                states.is_installed(path) or path.startswith(_seen.scratch)
            ):
                beside = scan.code_in(Path(path).absolute().parent)
                _seen.waiting.update(f"{states.CONTENT} {file}" for _, file in beside)
            _note(states.CONTENT, path)


def _library(kept: set[str], name: Any) -> None:
    if "/" in (path := _text(name)):
        kept.add(path)


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "subprocess.Popen": _started,
    "os.system": lambda command: _started("", command),
    "ctypes.dlopen": lambda name: _library(_seen.loaded, name),
    "ctypes.dlsym": lambda library, _: _library(_seen.called, getattr(library, "_name", "")),
}
