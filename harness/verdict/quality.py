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
    "min_top1 needs a first output with a score for each class along its last axis, or with "
    "labels, and this one is {}. Define metric(), and give min_metric"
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

    def note(self, stats: ModelStats, calls: Sequence[Answered]) -> None:
        calls = [c for c in calls if not is_nothing(c.floats[c.written :])]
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
        if self.min_metric is None and self.min_top1 is None:
            return True
        self.note(stats := ModelStats(), calls)
        return not any(self.misses(stats))

    def _note_top1(self, stats: ModelStats, calls: Sequence[Answered]) -> None:
        """A method that gives something else, such as an encoder's, does not count."""
        firsts = {c.name: (c.got[c.written].values, c.floats[c.written].values) for c in calls}
        same = {
            name: _answers(got) == _answers(floats)
            for name, (got, floats) in firsts.items()
            if self._are_answers(floats)
        }
        if same:
            stats.top1_agreement = float(np.concatenate([s.ravel() for s in same.values()]).mean())
            stats.top1_changed = [name for name, agrees in same.items() if not agrees.all()]
        elif self.min_top1 is not None:
            shapes = (f"of shape {list(floats.shape)}" for _, floats in firsts.values())
            raise BadCase(_NOT_A_CLASSIFIER.format(next(shapes, "absent")))

    def _are_answers(self, values: Array) -> bool:
        is_told = self.gives_scores or self.min_top1 is not None
        if values.dtype.kind != "f" or not values.size:
            return is_told and values.size > 0
        # An image has its classes on another axis, and one score is always the highest.
        return values.ndim in ((1, 2, 3) if is_told else (2,)) and values.shape[-1] > 1


def _answers(values: Array) -> Array:
    return np.asarray(values.argmax(-1) if values.dtype.kind == "f" else values)
