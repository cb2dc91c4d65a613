"""Loads a `Prepared`, and makes its calls. It needs no torch."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness.executor import Executor, NoKernel, Program, why_not
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.tracker import Tracker, only_lowered
from etconform.harness.verdict import raw
from etconform.harness.verdict.expected import Output

# A call, with what it gave or how it failed.
Ran = tuple[PreparedCall, Sequence[Output] | Failure]


def run_program(
    prepared: Prepared, executor: Executor, tracker: Tracker, further: Iterable[PreparedCall] = ()
) -> Iterator[Ran]:
    """Makes the calls in order. A call that the runtime refuses does not stop the others.

    `further` calls, of a program with no state, are asked for one by one after those.
    """

    def for_executor(call: PreparedCall) -> PreparedCall:
        # A program may write to its inputs, and a `Prepared` may meet another executor.
        call = call.converted(_own_copy)
        return call.converted(raw.to_torch) if executor.needs_torch else call

    calls = list(map(for_executor, prepared.calls))
    program = Program(
        prepared.program, prepared.methods, prepared.graphs, calls, data_files=prepared.data_files,
        kernels=prepared.kernels, backends=tracker.facts.partitions,
    )  # fmt: skip
    note_executor(tracker.facts, executor)
    with tracker.stage(Stage.LOAD):
        if lacking := executor.lacking(prepared.kernels):
            raise NoKernel(lacking)
        loaded = executor.load(program)
    # A command may name its device only now.
    note_executor(tracker.facts, executor)
    if getattr(loaded, "ignores_options", False):
        tracker.facts.runtime_options = {}
    sources = {(source, output) for call in calls for _, source, output in call.carried}
    written: dict[tuple[str, int], Any] = {}
    for number, call in enumerate(itertools.chain(calls, map(for_executor, further))):
        # An executor that made all the calls when it loaded had the reference's values.
        carried = {place: written[s, o] for place, s, o in call.carried if (s, o) in written}
        call = replace(call, inputs=[carried.get(*pair) for pair in enumerate(call.inputs)])
        try:
            with tracker.stage(Stage.RUN, call.name):
                if number >= len(calls) and not executor.takes_further_calls:
                    program = replace(program, calls=[call])
                    loaded = executor.load(program)
                returned = loaded(call.method, executor.inputs_of_call(program, call))
        except Failure as failure:
            if failure.outcome != Outcome.PTE_RUN_FAIL:
                raise
            yield (
                call,
                replace(
                    failure, message=f'input set "{call.name}": {failure}', input_set=call.name
                ),
            )
            if not 0 < number < len(calls) - 1:
                return
            # A method that stopped half way may refuse to run again.
            with tracker.stage(Stage.RUN, call.name):
                loaded = executor.load(replace(program, first_call=number + 1))
            continue
        with tracker.stage(Stage.COMPARE, call.name):
            outputs = list(map(raw.as_output, returned))
        if len(returned) == len(call.expected):
            written |= {(s, o): _own_copy(returned[o]) for s, o in sources if s == call.name}
        yield call, outputs
    if unload := getattr(loaded, "unload", None):
        with tracker.stage(Stage.RUN):
            unload()


def note_executor(result: Result, executor: Executor) -> None:
    result.executor, result.platform = executor.name, executor.platform()
    result.features = list(executor.features())
    options = executor.runtime_options().items()
    result.runtime_options = {n: v for n, v in options if n.partition(".")[0] in result.partitions}


def outputs_of(
    prepared: Prepared, executor: Executor | None, tracker: Tracker
) -> list[Sequence[Output]]:
    """Of each call, unjudged. It raises the first failure."""
    if reason := why_not(executor):
        raise only_lowered(Stage.SERIALIZE, reason)
    assert executor
    found = []
    for _, outputs in run_program(prepared, executor, tracker):
        if isinstance(outputs, Failure):
            raise outputs
        found.append(outputs)
    return found


def _own_copy(value: Any) -> Any:
    """Unlike `clone`, it keeps any strides."""
    return copy.deepcopy(value.detach()) if hasattr(value, "detach") else value
