"""A program's `.ptd` files."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.harness.patches import private


def copy(files: Sequence[Path], folder: Path) -> list[str]:
    """Gives their new names, which are plain and distinct. A program finds its data by key."""
    names = [f"data.{number}.ptd" for number in range(len(files))]
    for file, name in zip(files, names, strict=True):
        shutil.copyfile(file, folder / name)
    return names


@contextlib.contextmanager
def as_one(files: Sequence[Path]) -> Iterator[Path | None]:
    """One file with all their data, for a runtime that takes no more."""
    if len(files) < 2:
        yield next(iter(files), None)
        return
    from executorch.extension.flat_tensor.serialize.serialize import FlatTensorSerializer

    serializer, buffers, entries = FlatTensorSerializer(), list[Any](), dict[str, Any]()
    for file in files:
        payload = serializer.deserialize(private.Cord(file.read_bytes()))
        for key, entry in payload.named_data.items():
            if key in entries:
                raise ValueError(f"{file.name} holds {key}, and so does another data file")
            entries[key] = replace(entry, buffer_index=len(buffers) + entry.buffer_index)
        buffers += payload.buffers
    with tempfile.NamedTemporaryFile(suffix=".ptd") as merged:
        serializer.serialize(private.DataPayload(buffers, entries)).write_to_file(merged)
        merged.flush()
        yield Path(merged.name)
