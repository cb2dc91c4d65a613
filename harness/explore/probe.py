"""Asks eager whether it takes a made-up call, with no budgets."""

import numpy as np
import torch

from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase, InputSet
from etconform.harness.verdict.expected import Expected


class Probe:
    """A copy of the model that has had the given calls, and then each call that it took.

    Attributes:
        after_given: Another copy, which has had only the given calls.
        written: The tensors that those changed, for each method that changed any.
    """

    def __init__(self, built: BuiltCase) -> None:
        self._built, self._module = built, _sharing_weights(built.module)
        self.answers: dict[str, list[Expected]] = {}
        self.written: dict[str, list[torch.Tensor]] = {}
        for call in built.input_sets:
            writes = reference.Writes(self._module)
            self.answers[call.name] = self._answer(call)
            if changed := writes.tensors():
                self.written[call.method] = changed
        self.after_given, self._taken = _sharing_weights(self._module), list[InputSet]()

    def takes(self, call: InputSet) -> bool:
        """One that it rejects, or that gives NaN where the example did not, leaves no trace."""
        try:
            answers = self._answer(call)
        except Exception:
            answers = None
        example = next(c for c in self._built.input_sets if c.method == call.method)
        if answers is not None and _is_as_finite(answers, self.answers[example.name]):
            self.answers[call.name] = answers
            self._taken.append(call)
            return True
        if self.written:
            self._module = _sharing_weights(self.after_given)
            for earlier in self._taken:
                self._answer(earlier)
        return False

    def _answer(self, call: InputSet) -> list[Expected]:
        return reference.answer(self._built.methods_of(self._module), call)


def _sharing_weights(module: torch.nn.Module) -> torch.nn.Module:
    """Small ones are copied, since a model may keep its state in a parameter."""
    return reference.copied(module, [p for p in module.parameters() if p.numel() > 2**16])


def _is_as_finite(answers: list[Expected], example: list[Expected]) -> bool:
    """Some outputs are meant to be infinite in places, such as masked scores."""
    if len(answers) != len(example):
        return False
    for answer, given in zip(answers, example, strict=True):
        if answer.values.dtype.kind == "f":
            for test in (np.isnan, np.isinf):
                found, known = test(answer.values), test(given.values)
                if found.any() and (found.all() or known.all() or not known.any()):
                    return False
    return True
