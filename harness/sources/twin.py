"""Our own lowering of the model that a finished program is held to.

A finished program cannot be cut. Its twin stands for it if the two give the same bits, and may
testify against it if they do not.
"""

import functools
import itertools
import math
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from etconform.harness.execute import outputs_of
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import (
    CutNetwork,
    CutProgram,
    Prepared,
    PreparedCall,
    weak_reason_after,
)
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.sources.cutting import Cutter
from etconform.harness.sources.prepare import Model
from etconform.harness.stages.build import Origin
from etconform.harness.stages.program_file import ProgramFile, read_data
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Output

# Folding a norm into a weight may round otherwise on another machine, by so many last places.
_ROUNDINGS = 4
# In dB: eight times the error.
_FAR, _FEWEST_ELEMENTS = 18.0, 16
_UNKNOWN_FLOW = "a finished program cannot be cut. Name its flow with -l"


class Twin:
    def __init__(
        self,
        theirs: Prepared,
        model: Model,
        flow: Flow,
        settings: Settings,
        folder: Path,
        has_delegates: bool,
    ) -> None:
        self._theirs, self._flow, self._folder = theirs, flow, folder
        obstacle = _UNKNOWN_FLOW if has_delegates and not flow.delegates else ""
        self._cutter = Cutter(model, flow, settings, folder, obstacle)

    def network(self, executor: Executor | None, tracker: Tracker, _: object) -> CutNetwork | None:
        if not (cut := self._cutter.network(executor, tracker, ())) or cut.doubt:
            return cut

        def once_agreed() -> Iterator[CutProgram]:
            if _are_alike(*self._outputs(executor, tracker)):
                yield from cut.programs

        reason = f"its outputs are not those of our own lowering on {self._flow.name}"
        return CutNetwork(once_agreed(), reason)

    def evidence_against(self, executor: Executor, tracker: Tracker) -> str:
        """Where its budgets alone would leave a pass weak."""
        cut = self._cutter.network(executor, tracker, ())
        # A flow that quantizes may calibrate otherwise than the user did.
        if not cut or cut.doubt or self._flow.quantizes:
            return ""
        try:
            theirs, ours = self._outputs(executor, tracker)
        except Failure as failure:
            # The segment check gives this as its weak reason.
            weak_reason_after(failure)
            return ""
        if _are_alike(theirs, ours):
            return ""
        both = self._theirs, self._ours
        files = [ProgramFile(one.program) for one in both]
        weights = [_weights(file, one) for file, one in zip(files, both, strict=True)]
        has_same_steps = files[0].steps(both[1].methods) == files[1].steps(both[1].methods)
        sizes = [list(map(len, file.payloads)) for file in files]
        is_built_alike = has_same_steps and sizes[0] == sizes[1]
        if count := self._other_weights(weights[0], weights[1], is_built_alike):
            return f"{count} of its {weights[0].total()} weights have other values"
        if is_built_alike and weights[0] == weights[1] and files[0].payloads != files[1].payloads:
            return "it has the model's operators and weights, and yet computes something else"
        return self._why_further(theirs, ours) if has_same_steps else ""

    @functools.cached_property
    def _ours(self) -> Prepared:
        assert self._cutter.traced
        scratch = Path(tempfile.mkdtemp(dir=self._folder))
        return prepare.lowered(self._cutter.traced, self._flow, scratch, Tracker.aside())

    def _outputs(self, executor: Executor | None, tracker: Tracker) -> list[list[Output]]:
        """Theirs and ours, on the calls that are judged in segments."""
        sides = (replace(one, calls=self._calls) for one in (self._theirs, self._ours))
        return [list(itertools.chain(*outputs_of(s, executor, tracker.beside()))) for s in sides]

    @property
    def _calls(self) -> list[PreparedCall]:
        assert self._cutter.traced
        given = sum(c.origin != Origin.EXPLORED for c in self._cutter.traced.built.input_sets)
        return list(self._theirs.calls[: given + self._cutter.traced.is_blank])

    def _other_weights(self, theirs: Counter[bytes], ours: Counter[bytes], in_order: bool) -> int:
        """Another way of lowering may transpose one, so its values are then compared sorted."""
        assert self._cutter.traced
        module = self._cutter.traced.built.module
        dtypes = {p.dtype for p in module.parameters() if p.is_floating_point()} | {torch.float32}
        count, unmatched = 0, ours - theirs
        for weight in theirs - ours:
            others = [other for other in unmatched if len(other) == len(weight)]
            pairs = itertools.product(others, dtypes)
            count += bool(others) and not any(
                _is_near(weight, *pair, in_order=in_order) for pair in pairs
            )
        return count

    def _why_further(self, theirs: Sequence[Output], ours: Sequence[Output]) -> str:
        wanted = (expected for call in self._calls for expected in call.expected)
        for their, our, right in zip(theirs, ours, wanted, strict=True):
            if right.budget and right.values.size >= _FEWEST_ELEMENTS and not right.choice:
                worse, better = (error_stats(o.values, right.values).snr for o in (their, our))
                if worse is not None and worse + _FAR < (better or 0.0) < math.inf:
                    return f"it is at {worse:.0f} dB, and our own lowering at {better:.0f}"
        return ""


def _are_alike(theirs: Sequence[Output], ours: Sequence[Output]) -> bool:
    pairs = itertools.zip_longest(theirs, ours)
    return all(x and y and x.values.tobytes() == y.values.tobytes() for x, y in pairs)


def _weights(file: ProgramFile, prepared: Prepared) -> Counter[bytes]:
    apart = (buffer for path in prepared.data_files for buffer in read_data(path).buffers)
    return Counter(filter(None, map(bytes, (*file.weights, *apart))))


def _is_near(one: bytes, other: bytes, dtype: torch.dtype, *, in_order: bool) -> bool:
    if len(one) % dtype.itemsize:
        return False
    a, b = (torch.frombuffer(bytearray(data), dtype=dtype).double() for data in (one, other))
    a, b = (a, b) if in_order else (a.sort().values, b.sort().values)
    return bool((a - b).norm() <= _ROUNDINGS * torch.finfo(dtype).eps * b.norm())
