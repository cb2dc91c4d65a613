"""Reads what a user's `.pte` and `.ptd` files hold."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from executorch.exir import schema
from executorch.exir.tensor import get_scalar_type
from executorch.extension.flat_tensor.serialize.serialize import (
    FlatTensorHeader,
    FlatTensorSerializer,
)

from etconform.harness.errors import BadCase
from etconform.harness.patches.private import Cord, DataPayload, deserialize_pte_binary

# A flatbuffer's string that ends in a SHA-256: delegates name their weights so.
_DELEGATE_KEY = re.compile(rb"[\x40-\x50]\0\0\0(\w{0,16}[0-9a-f]{64})\0")


class ProgramFile:
    def __init__(self, path: Path) -> None:
        data = _read(path, b"ET", "an ExecuTorch program")
        try:
            read = deserialize_pte_binary(data)
        except Exception:
            raise _damaged(path) from None
        self._held_keys = set(read.named_data.pte_data if read.named_data else ())
        self.payloads = [blob.data for blob in read.program.backend_delegate_data]
        self.constants = [buffer.storage for buffer in read.program.constant_buffer]
        self.named = list(read.named_data.buffers) if read.named_data else []
        self.weights = self.constants + self.named
        self.methods: dict[str, schema.ExecutionPlan] = {
            plan.name: plan for plan in read.program.execution_plan
        }

    def kernels(self, methods: list[str]) -> set[str]:
        operators = (op for name in methods for op in self.methods[name].operators)
        return {f"{op.name}.{op.overload}" if op.overload else op.name for op in operators}

    def backends(self) -> set[str]:
        return {delegate.id for plan in self.methods.values() for delegate in plan.delegates}

    def steps(self, methods: Sequence[str]) -> list[str]:
        """The kernel or the backend of each instruction, in order."""
        found = []
        for plan in (self.methods[name] for name in methods):
            for step in (i.instr_args for chain in plan.chains for i in chain.instructions):
                if isinstance(step, schema.DelegateCall):
                    found.append(plan.delegates[step.delegate_index].id)
                elif isinstance(step, schema.KernelCall):
                    found.append(plan.operators[step.op_index].name)
        return found

    def contents(self, methods: Sequence[str]) -> object:
        """All that decides what these methods compute."""
        plans = filter(None, map(self.methods.get, methods))
        parts = [(p.values, p.inputs, p.outputs, p.chains, p.operators) for p in plans]
        return parts, self.payloads, self.weights

    def input_shapes(self) -> dict[str, list[Sequence[int] | None]]:
        """The greatest that each method takes."""
        return {
            name: [getattr(plan.values[place].val, "sizes", None) for place in plan.inputs]
            for name, plan in self.methods.items()
        }

    def external_tensors(self, methods: list[str]) -> Iterator[tuple[str, Any]]:
        """Those that a data file must hold, by name."""
        for value in (v.val for name in methods for v in self.methods[name].values):
            info = getattr(value, "extra_tensor_info", None)
            if info and info.location == schema.TensorDataLocation.EXTERNAL:
                yield info.fully_qualified_name, value

    def weights_by_owner(self, data_files: Sequence[Path]) -> tuple[list[bytes], list[bytes]]:
        """Those of its kernels, and those of its delegates."""
        kernels, delegates, keys = (
            list(self.constants),
            list(self.named),
            self.keys_of_delegates(),
        )
        for data in map(read_data, data_files):
            for key, entry in data.named_data.items():
                (delegates if key in keys else kernels).append(data.buffers[entry.buffer_index])
        return kernels, delegates

    def keys_of_delegates(self) -> set[str]:
        """Of the weights that its delegates name, and that it does not hold itself."""
        keys = {key.decode() for blob in self.payloads for key in _DELEGATE_KEY.findall(blob)}
        return keys - self._held_keys


def read_data(path: Path) -> DataPayload:
    data = _read(path, b"FT", "an ExecuTorch data file")
    try:
        header = FlatTensorHeader.from_bytes(data[8:])
        if header.segment_base_offset + header.segment_data_size <= len(data):
            return FlatTensorSerializer().deserialize(Cord(data))
    except Exception:
        raise _damaged(path) from None
    raise _damaged(path)


def is_permuted(tensor: schema.Tensor) -> bool:
    return list(tensor.dim_order) != sorted(tensor.dim_order)


def describe(dtype: torch.dtype, shape: Sequence[int]) -> str:
    return f"{str(dtype).removeprefix('torch.')} {list(shape)}"


def describe_value(value: Any) -> str:
    if not isinstance(value, schema.Tensor):
        return repr(next(iter(vars(value).values()), None))
    order = f" in dim order {list(value.dim_order)}" if is_permuted(value) else ""
    bound = " at most" if value.shape_dynamism else ""
    return describe(get_scalar_type(value.scalar_type), value.sizes) + bound + order


def _read(path: Path, magic: bytes, kind: str) -> bytes:
    data = path.read_bytes()
    if data[4:6] != magic:
        raise BadCase(f"{path} is not {kind}")
    return data


def _damaged(path: Path) -> BadCase:
    return BadCase(f"{path} is damaged or cut short, or a later ExecuTorch wrote it")
