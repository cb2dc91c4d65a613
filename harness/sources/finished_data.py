"""Holds a user's data files to their program, and to the model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from executorch.exir.tensor import get_scalar_type

from etconform.harness.errors import BadCase
from etconform.harness.prepared import Prepared
from etconform.harness.stages.program_file import ProgramFile, describe, describe_value, read_data


def check(program: ProgramFile, prepared: Prepared) -> None:
    """That they hold all that the program asks for."""
    data_files = prepared.data_files
    entries: dict[str, Any] = {}
    for file in data_files:
        for key, entry in read_data(file).named_data.items():
            if key in entries:
                raise BadCase(f"{entries[key][0]} and {file} both hold {key}")
            entries[key] = file, entry.tensor_layout
    # A delegate that lacks its weights may kill the process.
    if absent := program.keys_of_delegates() - entries.keys():
        raise _lacking(prepared.program, data_files, min(absent))
    for key, slot in program.external_tensors(list(prepared.methods)):
        if key not in entries:
            raise _lacking(prepared.program, data_files, key)
        file, layout = entries[key]
        if layout and (layout.scalar_type, list(layout.sizes)) != (
            slot.scalar_type,
            slot.sizes,
        ):
            theirs = describe(get_scalar_type(layout.scalar_type), layout.sizes)
            raise BadCase(
                f"{file} does not fit {prepared.program}: "
                f"{key} is {theirs}, and not {describe_value(slot)}"
            )


def _lacking(path: Path, data_files: Sequence[Path], key: str) -> BadCase:
    if not data_files:
        return BadCase(f"{path} keeps weights in a data file, such as {key}. Name it with --ptd")
    return BadCase(f"{path} needs {key}, which is not in {' or '.join(map(str, data_files))}")


def check_weights(file: Path, module: torch.nn.Module) -> None:
    """A pass may rewrite some weights under their own names, so all must differ."""
    data, weights, same = read_data(file), module.state_dict(), []
    for key, entry in data.named_data.items():
        weight, layout = weights.get(key), entry.tensor_layout
        if not layout or type(weight) is not torch.Tensor:
            continue
        if (get_scalar_type(layout.scalar_type), layout.sizes) == (weight.dtype, [*weight.shape]):
            expected = (
                weight.permute(list(layout.dim_order)).flatten().contiguous().view(torch.uint8)
            )
            same.append(expected.numpy().tobytes() == data.buffers[entry.buffer_index])
    if same and not any(same):
        raise BadCase(f"{file} holds other weights than the model's, under the same names")
