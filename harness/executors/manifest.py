"""The files that an `--executor_command` reads and writes. docs/devices.md has the protocol."""

import json
import shutil
from pathlib import Path
from typing import Any

from etconform.harness import data_files
from etconform.harness.executor import CannotRun, Program
from etconform.harness.verdict.raw import RawTensor

# Format 2 adds `data` lines. Only a program with data files is given it, so older commands go on.
FORMAT = 2
_READERS: dict[str, Any] = {"int": int, "float": float, "bool": lambda word: bool(int(word))}


def write(program: Program, folder: Path) -> None:
    shutil.copyfile(program.path, folder / "program.pte")
    data = data_files.copy(program.data_files, folder)
    lines = [f"format {FORMAT if data else 1}", *(f"data {name}" for name in data)]
    lines += [f"method {method}" for method in program.methods]
    for number, call in enumerate(program.calls[program.first_call :]):
        lines.append(f"call {call.method}")
        for place, value in enumerate(program.laid_out(call.method, call.leaves())):
            lines.append(_line(value, folder / f"input.{number}.{place}.bin"))
    (folder / "manifest.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def loaded(folder: Path) -> bool:
    return (folder / "loaded").exists()


def read_outputs(folder: Path, call: int) -> list[Any] | None:
    """None if the call did not finish."""
    path = folder / f"output.{call}.txt"
    if not path.exists():
        return None
    try:
        return [_value(line, folder) for line in path.read_text().splitlines() if line.strip()]
    except (ValueError, TypeError, LookupError, OSError) as error:
        raise ValueError(f"{path.name} is damaged: {error}") from None


def _line(value: Any, data: Path) -> str:
    if isinstance(value, RawTensor):
        data.write_bytes(value.data)
        shape, order = (str(list(x)).replace(" ", "") for x in (value.shape, value.dim_order))
        return f"tensor {value.dtype} {shape} {order} {data.name}"
    if isinstance(value, bool):
        return f"bool {int(value)}"
    if isinstance(value, int | float):
        return f"{'int' if isinstance(value, int) else 'float'} {value}"
    if value is None:
        return "none"
    raise CannotRun(f"a command cannot be given an input of type {type(value).__name__}")


def _value(line: str, folder: Path) -> Any:
    kind, *words = line.split()
    if kind == "tensor":
        dtype, shape, order, file = words
        data = (folder / Path(file).name).read_bytes()
        return RawTensor(dtype, tuple(json.loads(shape)), tuple(json.loads(order)), data)
    return None if kind == "none" else _READERS[kind](*words)
