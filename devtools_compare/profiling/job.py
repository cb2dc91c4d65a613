"""Profiling finished programs, as the work of a flow's process. Each run has a worker."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.cost.anatomy import Anatomy, Profile, Timing
from etconform.harness.errors import BadCase, UsageError
from etconform.harness.executor import PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.settings import Settings
from etconform.harness.tracker import Tracker
from etconform.harness.workers.isolation import Send


@dataclass(frozen=True)
class Finished:
    """A program, and its data files."""

    path: Path
    data_files: Sequence[Path] = ()


@dataclass(frozen=True)
class Request:
    """With an `old` program, the two are timed against each other."""

    new: Finished
    old: Finished | None
    method: str | None
    inputs: Sequence[Path]
    settings: Settings


@dataclass(frozen=True)
class Untimed:
    method: str
    reason: str


def work(request: Request, flow: Flow, send: Send) -> None:
    """Sends each `Profile`, and a `Ratio` or an `Untimed` for each method. Or a `UsageError`."""
    from etconform.harness.scheduling import host

    host.start(flow, request.settings, warm=False)
    try:
        for message in _messages(request, flow):
            send(message)
    except (BadCase, UsageError) as error:
        send(UsageError(str(error)))


def _messages(request: Request, flow: Flow) -> Iterator[object]:
    from etconform.devtools_compare.profiling import of_program, times
    from etconform.harness.diagnose import driver

    programs = [request.new, *filter(None, [request.old])]
    profiles = [of_program.read(one.path, one.data_files) for one in programs]
    for name in _methods(request, profiles):
        run = functools.partial(_run, request, name, profiles[0].anatomy, flow)
        found = driver.drive(
            driver.value(driver.Call(run, flow, request.settings)), request.settings
        )
        if isinstance(found, Timing):
            profiles[0].timings.append(found)
        else:
            yield Untimed(name, str(found)) if isinstance(found, Failure) else found
    if request.old and not request.method:
        new, old = (set(_with_steps(profile)) for profile in profiles)
        yield from (Untimed(name, "only one of the two has it") for name in sorted(new ^ old))
    times.add_findings(profiles[0])
    yield from profiles


def _with_steps(profile: Profile) -> list[str]:
    """A method with no instruction only gives a constant."""
    return [name for name, steps in profile.anatomy.steps.items() if steps]


def _methods(request: Request, profiles: Sequence[Profile]) -> list[str]:
    each = list(map(_with_steps, profiles))
    names = [name for name in each[0] if name in each[-1] and request.method in (None, name)]
    if not names and (request.method or request.old):
        wanted = f"the method {request.method}" if request.method else "a method that both have"
        has = ", and the old one has ".join(", ".join(methods) or "none" for methods in each)
        raise UsageError(f"cannot find {wanted}. The program has {has}")
    if request.inputs and names[1:]:
        raise UsageError(f"--inputs are for one method. Name it with --method: {', '.join(names)}")
    return names


def _run(request: Request, name: str, anatomy: Anatomy, flow: Flow, tracker: Tracker) -> Any:
    from etconform.devtools_compare.profiling import unjudged
    from etconform.harness.stages.program_file import ProgramFile

    programs, runtime = [request.new, *filter(None, [request.old])], flow.executor
    files, methods = [ProgramFile(one.path) for one in programs], []
    if not isinstance(runtime, PythonRuntime):
        return Untimed(name, "only ExecuTorch's Python runtime is timed")
    for one, file, other in zip(programs, files, files[::-1], strict=True):
        if why := next(filter(None, map(runtime.why_not_delegate, sorted(file.backends()))), None):
            return Untimed(name, why)
        flag = "--ptd" if one is request.new else "--against_ptd"
        if not one.data_files and (any(file.external_tensors([name])) or file.keys_of_delegates()):
            raise UsageError(f"{one.path} has its weights in data files. Name them with {flag}")
        try:
            inputs = unjudged.inputs_for(file.methods[name], request.inputs, other.methods[name])
        except BadCase as error:
            raise UsageError(str(error)) from None
        methods.append(unjudged.Method.of(one.path, one.data_files, file, name, inputs))
    if request.old:
        return unjudged.raced(methods[0], methods[1], runtime, tracker)
    return unjudged.timed(methods[0], runtime, anatomy, tracker)
