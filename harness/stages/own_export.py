"""Runs a user's `export(module, inputs)`, and watches which graphs it lowers."""

import copy
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import torch
from executorch import exir
from executorch.exir.lowered_backend_module import LoweredBackendModule
from torch.export import ExportedProgram

from etconform.harness import data_files
from etconform.harness.errors import BadCase
from etconform.harness.patches import hooks
from etconform.harness.patches.private import deserialize_pte_binary
from etconform.harness.stages import given_model, reference
from etconform.harness.stages.build import InputSet


@dataclass(frozen=True)
class Source:
    """What was handed to ExecuTorch. `quantized` has a copy of each method, if any is quantized."""

    programs: dict[str, ExportedProgram] = field(default_factory=dict)
    quantized: dict[str, torch.nn.Module] = field(default_factory=dict)
    partitioners: tuple[Any, ...] = ()


class Serialized:
    """Stands in for both managers, for a program that was made out of our sight."""

    methods = ()

    def __init__(self, data: bytes, files: list[Path]) -> None:
        self.buffer, self._files = data, files
        try:
            self.executorch_program = deserialize_pte_binary(data).program
        except Exception:
            raise BadCase("what export() gave is not a .pte program") from None

    def to_executorch(self, config: Any = None) -> "Serialized":
        return self

    def write_to_file(self, file: BinaryIO) -> None:
        file.write(self.buffer)

    def write_tensor_data_to_file(self, folder: Path) -> None:
        data_files.copy(self._files, folder)


def run(
    export: Callable[..., Any], module: torch.nn.Module, example: InputSet
) -> tuple[Any, Source]:
    """An `EdgeProgramManager`, whose `to_executorch` gives the user's program if they made one."""
    # The graph of a quantized model needs their out variants, and the runtime their kernels.
    import executorch.kernels.quantized  # noqa: F401

    watch = _Watch()
    with hooks.watching_managers(watch.created, watch.serializing):
        made = export(reference.copied(module), example.copy().args)
    if isinstance(made, exir.EdgeProgramManager):
        return made, watch.sources.get(made, Source())
    data, files = _contents(made)
    for program, edge, source in reversed(watch.finished):
        if program is made or program.buffer == data:
            edge.to_executorch = lambda config=None, program=program: program
            return edge, source
    return Serialized(data or made.buffer, files), Source()


def without_own_serializing(edge: Any) -> Any:
    """The same graphs, to be serialized as any flow's are. None if that is so already."""
    if "to_executorch" not in vars(edge):
        return None
    plain = _copy_of_graphs(edge)
    del plain.to_executorch
    return plain


def _contents(made: Any) -> tuple[bytes | None, list[Path]]:
    if isinstance(made, exir.ExecutorchProgramManager):
        return None, []
    if made and isinstance(made, bytes | bytearray):
        return bytes(made), []
    if isinstance(made, str | os.PathLike):
        path = Path(made).absolute()
        namesake = path.with_suffix(".ptd")
        files = [namesake] if namesake.exists() else sorted(path.parent.glob("*.ptd"))
        if data := path.read_bytes():
            return data, files
        raise BadCase(f"export() gave {path}, which is empty")
    raise BadCase(
        "export() must give an ExecutorchProgramManager, an EdgeProgramManager, "
        f"a program's bytes or the path of a .pte file, not {type(made).__name__}"
    )


class _Watch:
    def __init__(self) -> None:
        self.sources: weakref.WeakKeyDictionary[Any, Source] = weakref.WeakKeyDictionary()
        # Each program, with its graphs as they were before serializing changed them.
        self.finished: list[tuple[Any, Any, Source]] = []
        self._last: tuple[Any, Source] = None, Source()

    def created(self, edge: Any) -> None:
        self.sources[edge] = self._source_in_stack()

    def serializing(self, edge: Any, finish: Callable[[], Any]) -> Any:
        before = _copy_of_graphs(edge)
        program = finish()
        self.finished.append((program, before, self.sources.get(edge, Source())))
        return program

    def _source_in_stack(self) -> Source:
        """That of the outermost call into ExecuTorch: a backend may make managers of its own."""
        if (call := next(iter(hooks.lowering_calls()), None)) is None:
            return Source()
        if call.programs is None:
            return _partitioned(self.sources.get(call.manager, Source()), call.partitioner)
        if self._last[0] is not call.frame:
            self._last = call.frame, _source(call.programs)
        return _partitioned(self._last[1], call.partitioner)


def _partitioned(source: Source, given: Any) -> Source:
    """ExecuTorch takes one partitioner or a list, for all methods or by method."""
    if isinstance(given, dict):
        given = next(iter(given.values()), None)
    added = given if isinstance(given, list | tuple) else [given] if given else []
    return replace(source, partitioners=(*source.partitioners, *added))


def _source(programs: dict[str, ExportedProgram]) -> Source:
    if not any(given_model.is_quantized(program.graph_module) for program in programs.values()):
        return Source(programs)
    # They will be the reference, so no later pass may edit their weights.
    modules = [program.module(check_guards=False) for program in programs.values()]
    copies = reference.copied(torch.nn.ModuleList(modules)).children()
    return Source(programs, dict(zip(programs, copies, strict=True)))


def _copy_of_graphs(edge: Any) -> Any:
    """Weights and delegates are shared."""
    shared: list[Any] = []
    for program in map(edge.exported_program, edge.methods):
        shared += [*program.state_dict.values(), *program.constants.values()]
        shared += [m for m in program.graph_module.modules() if isinstance(m, LoweredBackendModule)]
    return copy.deepcopy(edge, {id(value): value for value in shared})
