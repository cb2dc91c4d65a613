"""How well a model still does its task: by its user's own measure, and by its highest score."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from etconform.harness.errors import BadCase
from etconform.harness.prepared import is_nothing
from etconform.harness.stats import ModelStats
from etconform.harness.verdict.expected import Array, Expected
from etconform.harness.verdict.fidelity import Outputs

# Takes a method's name, the outputs to score, and the float model's.
Score = Callable[[str, Outputs, Outputs], float]
_NOT_A_CLASSIFIER = (
    "min_top1 needs one output with a score for each class along its last axis, or with labels, "
    "and the model has {}. Define metric(), and give min_metric"
)


@dataclass(frozen=True)
class Answered:
    """A call, with its outputs and the float model's."""

    name: str
    method: str
    got: Outputs
    floats: Sequence[Expected]

    @property
    def written(self) -> int:
        """Its outputs begin with so many inputs."""
        return sum(output.is_input for output in self.floats)

    @property
    def fits(self) -> bool:
        return [o.values.shape for o in self.got] == [o.values.shape for o in self.floats]


@dataclass(frozen=True)
class Quality:
    """`gives_scores` says that the first output is a classifier's, whatever it looks like."""

    metric: Score | None = None
    min_metric: float | None = None
    min_top1: float | None = None
    gives_scores: bool = False

    @property
    def has_limits(self) -> bool:
        return self.min_metric is not None or self.min_top1 is not None

    def note(self, stats: ModelStats, calls: Sequence[Answered]) -> None:
        calls = [c for c in calls if not is_nothing(c.floats[c.written :])]
        if not calls and self.min_metric is not None:
            raise BadCase("min_metric was given, and no call returns anything to measure")
        self._note_top1(stats, calls)
        if self.metric and calls:
            scores = {call.name: self.metric(call.method, call.got, call.floats) for call in calls}
            worst = min(scores, key=lambda name: (not math.isnan(scores[name]), scores[name]))
            stats.metric_worst, stats.metric_worst_input = scores[worst], worst
            is_finite = all(map(math.isfinite, scores.values()))
            stats.metric_mean = (statistics.fmean if is_finite else sum)(list(scores.values()))

    def misses(self, stats: ModelStats) -> Iterator[tuple[str, str]]:
        """Each limit's name, and by how much. What is NaN, or was not measured, misses it."""
        score, share = (
            math.nan if v is None else v for v in (stats.metric_worst, stats.top1_agreement)
        )
        if (least := self.min_metric) is not None and not score >= least:
            on = f'on "{stats.metric_worst_input}"'
            yield "min_metric", f"the metric is {score:.6g} {on}, under {least:g}"
        if (least := self.min_top1) is not None and not share >= least:
            yield "min_top1", f"the top-1 agreement is {share:.4g}, under {least:g}"

    def is_met_by(self, calls: Sequence[Answered]) -> bool:
        self.note(stats := ModelStats(), calls)
        return not any(self.misses(stats))

    def _note_top1(self, stats: ModelStats, calls: Sequence[Answered]) -> None:
        """A method that gives something else, such as an encoder's, does not count."""
        same = {
            call.name: _answers(call.got[at].values) == _answers(call.floats[at].values)
            for call in calls
            if (at := self._place_of_answers(call)) is not None
        }
        if same:
            stats.top1_agreement = float(np.concatenate([s.ravel() for s in same.values()]).mean())
            stats.top1_changed = [name for name, agrees in same.items() if not agrees.all()]
        elif self.min_top1 is not None:
            raise BadCase(_NOT_A_CLASSIFIER.format("none"))

    def _place_of_answers(self, call: Answered) -> int | None:
        if self.gives_scores:
            return call.written
        is_asked = self.min_top1 is not None
        returned = {at: one.values for at, one in enumerate(call.floats) if _is_tensor(one)}
        # An image has its classes on another axis, and one score is always the highest.
        places = [
            at
            for at, values in returned.items()
            if values.dtype.kind == "f" and values.ndim in ((1, 2, 3) if is_asked else (2,))
            if values.shape[-1] > 1
        ]
        if is_asked and not places:
            places = [at for at, values in returned.items() if values.dtype.kind != "f"]
        if is_asked and places[1:]:
            raise BadCase(_NOT_A_CLASSIFIER.format(len(places)))
        return places[0] if len(places) == 1 else None


def _is_tensor(output: Expected) -> bool:
    """That is returned, and has elements."""
    is_number = output.dtype.islower() and not output.dtype.startswith(("complex", "str"))
    return is_number and bool(output.values.size) and not output.is_input


def _answers(values: Array) -> Array:
    return np.asarray(values.argmax(-1) if values.dtype.kind == "f" else values)
