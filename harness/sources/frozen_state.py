"""Finds state that quantizing has frozen. Converting may fold a buffer as a constant."""

from collections.abc import Sequence

import numpy as np
import torch

from etconform.harness.failure import Failure
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import reference
from etconform.harness.stages.build import InputSet
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Array

_SIGNATURE = "quantizing has frozen its state"
_ADVICE = (
    "Pass the state in as an input, or keep the operators that read it in float. If "
    "calibration_inputs() never moves it, give more calls there."
)
# An effect counts if it is this many times the noise, and is lost if this share is left.
_CLEAR, _LEFT = 3.0, 0.1
# The smallest buffers are tried one by one, as counters are.
_MOST_BUFFERS = 8


def check(model: Model, tracker: Tracker) -> None:
    """A buffer is frozen if setting it back changes the float model's answer alone."""
    built = model.built
    if built.is_quantized or not (built.input_sets[1:] and list(built.module.buffers())):
        return
    with tracker.stage(Stage.QUANTIZE):
        copy = reference.copied(built.module)
        floats = _Side(built.methods_of(copy), [copy], built.input_sets)
        if not floats.written:
            return
        graphs = {name: method.traced() for name, method in model.exported.items()}
        calls = [model.exported[call.method].in_layout(call) for call in built.input_sets]
        with reference.restoring(b for graph in graphs.values() for b in graph.buffers()):
            quantized = _Side(graphs, list(graphs.values()), calls)
            groups = [[name] for name in floats.written[:_MOST_BUFFERS]]
            for names in groups + ([floats.written] if floats.written[1:] else []):
                if method := _lost_in(floats, quantized, names):
                    message = (
                        f"{_SIGNATURE}: {method} depends on {', '.join(names[:_MOST_BUFFERS])} in "
                        f"the float model, and no longer does. Later calls are wrong.\n{_ADVICE}"
                    )
                    where = Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, Blame.QUANTIZER
                    raise Failure(*where, message, _SIGNATURE)


class _Side:
    """A model after all calls but the last. `written` has the buffers that they changed."""

    def __init__(
        self,
        methods: reference.Methods,
        modules: Sequence[torch.nn.Module],
        calls: Sequence[InputSet],
    ) -> None:
        self._methods, self._modules = methods, modules
        self._first = {name: buffer.clone() for name, buffer in self._buffers()}
        writes = reference.Writes(*modules)
        for call in calls[:-1]:
            reference.answer(methods, call)
        changed = {n: b for n, b in self._buffers() if b in writes}
        self.written = sorted(changed.keys() & self._first, key=lambda n: (changed[n].numel(), n))
        self.examples = {call.method: call for call in reversed(calls)}

    def answer(self, method: str, reset: Sequence[str] = ()) -> Array:
        """To the method's first call, made now."""
        with reference.restoring(buffer for _, buffer in self._buffers()):
            for name, buffer in self._buffers():
                if name in reset:
                    buffer.copy_(self._first[name])
            outputs = reference.answer(self._methods, self.examples[method])
        numbers = [output.values.ravel() for output in outputs if output.values.dtype.kind == "f"]
        return np.nan_to_num(np.concatenate([np.zeros(0), *numbers]), posinf=0.0, neginf=0.0)

    def _buffers(self) -> list[tuple[str, torch.Tensor]]:
        return [named for module in self._modules for named in module.named_buffers()]


def _lost_in(floats: _Side, quantized: _Side, names: Sequence[str]) -> str | None:
    for method in floats.examples:
        try:
            now, reset = floats.answer(method), floats.answer(method, names)
            if not (effect := now - reset).any():
                continue
            kept = quantized.answer(method, names)
            noise, left = kept - reset, quantized.answer(method) - kept
        except Exception:
            # One more call may overrun a cache.
            continue
        size = np.linalg.norm(effect)
        if size > _CLEAR * np.linalg.norm(noise) and np.linalg.norm(left) < _LEFT * size:
            return method
    return None
