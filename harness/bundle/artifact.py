"""One program of a replay bundle, with its calls and their expected outputs. Nothing is pickled.

`calls.json` holds the digests of the other files, and a result holds the digest of that.
"""

import dataclasses
import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from etconform.harness import data_files
from etconform.harness.bundle import early_networks
from etconform.harness.dependencies.states import digest_of
from etconform.harness.prepared import (
    CutMethod,
    CutNetwork,
    CutProgram,
    CutValue,
    Noise,
    Piece,
    Prepared,
    PreparedCall,
    Spread,
)
from etconform.harness.requirements import Requirements
from etconform.harness.result import Result
from etconform.harness.stats import Segment
from etconform.harness.verdict import raw
from etconform.harness.verdict.expected import Budget, Choice, Expected
from etconform.harness.verdict.raw import RawTensor

PROGRAMS = "programs"
_PROGRAM, _DATA, _CALLS, _CUT = "program.pte", "data.bin", "calls.json", "cut"


@dataclass(frozen=True)
class _Artifact:
    """A `Prepared`, without the program."""

    methods: Sequence[str]
    kernels: Sequence[str]
    terms: Requirements
    calls: Sequence[PreparedCall]
    digests: Mapping[str, str]
    # In the place of each piece's `prepared`, the name of its folder.
    network: CutNetwork | None = None
    data_files: Sequence[str] = ()
    has_state: bool = True
    poisoned: Sequence[str] = ()
    explored: str = ""
    shows_nothing: bool = False
    # With the name of a folder for its `prepared`, as a piece has.
    noise: Any = None


# Bundles hold these names, whatever the classes are called.
_RECORDS: dict[str, Any] = {
    "Artifact": _Artifact,
    "Budget": Budget,
    "Choice": Choice,
    "CutMethod": CutMethod,
    "CutNetwork": CutNetwork,
    "CutProgram": CutProgram,
    "CutValue": CutValue,
    "Expected": Expected,
    "Noise": Noise,
    "Piece": Piece,
    "PlainTensor": RawTensor,
    "Segment": Segment,
    "Spread": Spread,
    "StoredCall": PreparedCall,
    "Terms": Requirements,
}
_NAMES = {kind: name for name, kind in _RECORDS.items()}


def folder_of(bundle: Path, result: Result) -> Path:
    name = f"{result.flow}.{result.case}"
    unique = hashlib.sha256(json.dumps([result.flow, result.case]).encode()).hexdigest()[:12]
    return bundle / PROGRAMS / f"{re.sub(r'[^A-Za-z0-9_.=-]+', '_', name)[:80]}-{unique}"


def store(folder: Path, prepared: Prepared) -> str:
    """Gives the digest that vouches for it all."""
    folder.mkdir(parents=True, exist_ok=True)
    calls = [replace(c.converted(raw.of_input), expected=list(c.expected)) for c in prepared.calls]
    blob, kernels = _Blob(), sorted(prepared.kernels)
    below: dict[str, str] = {}

    def stored_below(piece: Prepared) -> str:
        name = f"{_CUT}{len(below)}"
        below[name] = store(folder / name, piece)
        return name

    if network := prepared.network:
        programs = [_with_pieces(program, stored_below) for program in network.programs]
        network = CutNetwork(programs, network.doubt)
    poisoned = [f"poisoned.{number}.pte" for number in range(len(prepared.poisoned))]
    parts = prepared.methods, kernels, prepared.requirements, calls
    noise = prepared.noise and _with_prepared(prepared.noise, stored_below)
    exploring = prepared.explored, prepared.shows_nothing, noise
    record = blob.encoded(
        _Artifact(*parts, {}, network, (), prepared.has_state, poisoned, *exploring)
    )
    for name, path in zip(
        [_PROGRAM, *poisoned], [prepared.program, *prepared.poisoned], strict=True
    ):
        shutil.copyfile(path, folder / name)
    (folder / _DATA).write_bytes(blob.data)
    record["data_files"] = names = data_files.copy(prepared.data_files, folder)
    files = (_PROGRAM, _DATA, *names, *poisoned)
    record["digests"] = {name: digest_of(folder / name) for name in files} | below
    (folder / _CALLS).write_text(json.dumps(record, allow_nan=False))
    return digest_of(folder / _CALLS)


def verify(folder: Path, digest: str) -> None:
    """Raises ValueError with the name of a file that is missing or has changed."""

    def check(name: str, wanted: str) -> None:
        try:
            if digest_of(folder / name) != wanted:
                raise ValueError(f"{folder / name} is not as it was stored")
        except OSError as error:
            raise ValueError(f"{folder / name}: {error.strerror}") from None

    check(_CALLS, digest)
    record = json.loads((folder / _CALLS).read_bytes())
    digests = record["digests"]
    for name in (_PROGRAM, _DATA, *record.get("data_files", ()), *record.get("poisoned", ())):
        check(name, digests[name])
    for name in digests:
        if re.fullmatch(rf"{_CUT}\d+", name):
            verify(folder / name, digests[name])


def read(folder: Path) -> Prepared:
    data, early = (folder / _DATA).read_bytes(), list[CutNetwork]()

    def decoded(record: dict[str, Any]) -> Any:
        kind = record.pop("kind", None)
        if kind == "bytes":
            return data[record["offset"] : record["offset"] + record["size"]]
        if kind == "array":
            return np.frombuffer(record["data"], record["dtype"]).reshape(record["shape"])
        if kind == "float":
            return float(record["value"])
        if kind == "Artifact":
            early.extend(record.pop("networks", ()))
        is_early = kind == "CutProgram" and "segments" in record
        return _RECORDS[kind](**record) if kind and not is_early else record

    stored = json.loads((folder / _CALLS).read_bytes(), object_hook=decoded)

    def read_below(name: str) -> Prepared:
        return read(folder / Path(name).name)

    if network := stored.network:
        programs = _Lazily(lambda program: _with_pieces(program, read_below), network.programs)
        network = CutNetwork(programs, network.doubt)
    return Prepared(
        folder / _PROGRAM,
        stored.methods,
        stored.kernels,
        stored.calls,
        stored.terms,
        data_files=tuple(folder / Path(name).name for name in stored.data_files),
        network=network or early_networks.joined(early, stored.calls, read_below),
        has_state=stored.has_state,
        poisoned=tuple(folder / Path(name).name for name in stored.poisoned),
        explored=stored.explored,
        shows_nothing=stored.shows_nothing,
        noise=stored.noise and _with_prepared(stored.noise, read_below),
    )


@dataclass(frozen=True)
class _Lazily:
    """A `map` that can be gone through again, for each processor."""

    read: Callable[[CutProgram], CutProgram]
    programs: Sequence[CutProgram]

    def __iter__(self) -> Iterator[CutProgram]:
        return map(self.read, self.programs)


def _with_pieces(program: CutProgram, change: Callable[[Any], Any]) -> CutProgram:
    methods = [
        dataclasses.replace(method, pieces=[_with_prepared(p, change) for p in method.pieces])
        for method in program.methods
    ]
    return dataclasses.replace(program, methods=methods)


def _with_prepared(holder: Any, change: Callable[[Any], Any]) -> Any:
    return dataclasses.replace(holder, prepared=change(holder.prepared))


class _Blob:
    """Gathers the bytes that a record refers to. Equal runs are stored once."""

    def __init__(self) -> None:
        self.data = bytearray()
        self._offsets: dict[bytes, int] = {}

    def encoded(self, value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return {"kind": _NAMES[type(value)], **{k: self.encoded(v) for k, v in fields.items()}}
        if isinstance(value, np.ndarray | np.generic):
            data = self.encoded(value.tobytes())
            return {"kind": "array", "dtype": value.dtype.str, "shape": value.shape, "data": data}
        if isinstance(value, bytes):
            if (key := hashlib.sha256(value).digest()) not in self._offsets:
                self._offsets[key] = len(self.data)
                self.data += value
            return {"kind": "bytes", "offset": self._offsets[key], "size": len(value)}
        if isinstance(value, float) and not np.isfinite(value):
            return {"kind": "float", "value": str(value)}
        return list(map(self.encoded, value)) if isinstance(value, list | tuple) else value
