"""Holds a program to itself, which is as sharp whatever its recipe and its budgets."""

import math
from collections.abc import Iterator

from torch import Tensor

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.verdict.compare import error_stats

# A masked slot adds exactly nothing, unless the mask is a finite number.
_MOST_CHANGE = 1e-3


class Unsteady(Exception):
    """A later load of the program did not give what the first did."""


def findings(
    subject: Subject, name: str, fresh: Tensor, again: Tensor, used: Tensor
) -> Iterator[Failure]:
    """Of one prompt's logits: on two new loads, and on one that has had another prompt."""
    if snr := _distance(again, fresh):
        yield reruns.finding(subject, reruns.VARIES, name, f"Two loads give logits {snr} apart.")
    elif snr := _distance(used, fresh):
        detail = (
            f'input set "{name}": its logits depend on the prompt before it\n'
            f"They are {snr} from those that a newly loaded program gives."
        )
        yield subject.attempt.mismatch("a stale cache", detail, name)


def _distance(got: Tensor, wanted: Tensor) -> str:
    """Nothing, if they are as good as equal."""
    if (got - wanted).norm() <= _MOST_CHANGE * wanted.norm():
        return ""
    return f"{error_stats(got.numpy(), wanted.numpy()).snr or -math.inf:.1f} dB"
