"""Two small programs for a soak to keep loaded beside the one that it tests."""

import functools
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from etconform.harness.case import Case, NamedCase
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared
from etconform.harness.settings import Settings
from etconform.harness.sources import building, by_flow, prepare
from etconform.harness.tracker import Tracker

# With its bytes, since a folder would not outlive the process that made it.
_lowered: dict[tuple[str, bool], list[tuple[Prepared, bytes]]] = {}


class _Layer(torch.nn.Module):
    """The two end in other operators, so that one of them differs from any program."""

    def __init__(self, width: int, subtracts: bool) -> None:
        super().__init__()
        self.linear, self.subtracts = torch.nn.Linear(width, width), subtracts

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x - self.linear(x) if self.subtracts else x * self.linear(x)


def make(flow: Flow) -> list[tuple[Prepared, bytes]]:
    """Once in a process, and so best before workers are forked."""
    key = flow.name, flow.delegates
    if key not in _lowered:
        _lowered[key] = list(_made(flow))
    return _lowered[key]


def written(flow: Flow, folder: Path) -> Iterator[Prepared]:
    for number, (prepared, data) in enumerate(make(flow)):
        (path := folder / f"companion.{number}.pte").write_bytes(data)
        yield replace(prepared, program=path)


def _made(flow: Flow) -> Iterator[tuple[Prepared, bytes]]:
    for width, subtracts in ((24, False), (40, True)):
        case, aside = (
            NamedCase("companion", functools.partial(_case, width, subtracts)),
            Tracker.aside(),
        )
        with tempfile.TemporaryDirectory() as folder:
            try:
                model = prepare.answered(building.built(case, flow, Settings(), aside), flow, aside)
                prepared = prepare.lowered(
                    by_flow.graphed(model, flow, aside), flow, Path(folder), aside
                )
            except Failure:
                continue
            if not prepared.data_files:
                yield prepared, prepared.program.read_bytes()


def _case(width: int, subtracts: bool) -> Case:
    first, second = ([torch.randn(3, width)] for _ in range(2))
    return Case(
        _Layer(width, subtracts),
        first,
        more_inputs=[second],
        names=["companion", "companion again"],
    )
