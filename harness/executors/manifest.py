"""The files that an `--executor_command` reads and writes. docs/devices.md has the protocol."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from etconform.harness import data_files
from etconform.harness.executor import Call, CannotRun, Program

# Format 2 adds `data` lines. Only a program with data files is given it, so older commands go on.
FORMAT = 2
_READERS: dict[str, Any] = {"int": int, "float": float, "bool": lambda word: bool(int(word))}


def write(program: Program, folder: Path) -> None:
    shutil.copyfile(program.path, folder / "program.pte")
    calls = _write_calls(program, program.calls[program.first_call :], folder)
    _write_text(program, data_files.copy(program.data_files, folder), calls, folder)


def write_links(
    program: Program, data: Sequence[Path], folder: Path, calls: Sequence[Call] = ()
) -> None:
    """For a command on this machine, which may be told of the calls later."""
    names = [f"data.{number}.ptd" for number in range(len(data))]
    for name, path in zip(["program.pte", *names], [program.path, *data], strict=True):
        (folder / name).symlink_to(path.absolute())
    _write_text(program, names, _write_calls(program, calls, folder), folder)


def _write_calls(program: Program, calls: Sequence[Call], folder: Path) -> list[str]:
    lines = []
    for number, call in enumerate(calls):
        values = program.laid_out(call.method, call.leaves())
        lines += write_call(call.method, values, folder, f"input.{number}")
    return lines


def write_call(method: str, values: Sequence[Any], folder: Path, stem: str) -> list[str]:
    """Writes its tensors, and gives its lines."""
    lines = (_line(value, folder / f"{stem}.{place}.bin") for place, value in enumerate(values))
    return [f"call {method}", *lines]


def _write_text(program: Program, data: Sequence[str], calls: list[str], folder: Path) -> None:
    lines = [f"format {FORMAT if data else 1}", *(f"data {name}" for name in data)]
    lines += [*(f"method {method}" for method in program.methods), *calls]
    (folder / "manifest.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def loaded(folder: Path) -> bool:
    return (folder / "loaded").exists()


def read_outputs(folder: Path, stem: str) -> list[Any] | None:
    """None if the call did not finish."""
    path = folder / f"{stem}.txt"
    if not path.exists():
        return None
    try:
        return [_value(line, folder) for line in path.read_text().splitlines() if line.strip()]
    except (ValueError, TypeError, LookupError, OSError) as error:
        raise ValueError(f"{path.name} is damaged: {error}") from None


def _line(value: Any, data: Path) -> str:
    # It imports numpy, which must wait for `machine.use_one_thread`.
    from etconform.harness.verdict.raw import RawTensor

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
    from etconform.harness.verdict.raw import RawTensor

    kind, *words = line.split()
    if kind == "tensor":
        dtype, shape, order, file = words
        data = (folder / Path(file).name).read_bytes()
        return RawTensor(dtype, tuple(json.loads(shape)), tuple(json.loads(order)), data)
    return None if kind == "none" else _READERS[kind](*words)
