"""A digest of the tensors that a case really built, wherever it took them from."""

import contextlib
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from etconform.harness.result import Stage
from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase
from etconform.harness.tracker import Tracker


def digest(built: BuiltCase, tracker: Tracker) -> str:
    found = hashlib.sha256()
    with tracker.stage(Stage.REFERENCE):
        for value in (*_values(built), *_answers(built)):
            for part in _parts(value):
                found.update(part)
    return found.hexdigest()


def _values(built: BuiltCase) -> Iterator[Any]:
    yield from reference.tensors_of(built.module)
    for call in (*built.examples.values(), *built.input_sets, *(built.calibration or ())):
        yield from (call.name, call.method, *call.leaves())


def _answers(built: BuiltCase) -> list[Any]:
    """They stand for the tensors that no module holds, such as those of a closure."""
    methods = built.methods_of(reference.copied(built.module))
    # The reference stage says what is wrong with a model that eager rejects.
    with torch.random.fork_rng(devices=[]), contextlib.suppress(Exception):
        answers = reference.expectations(methods, built.input_sets, None)
        return [output.values for outputs in answers.values() for output in outputs]
    return []


def _parts(value: Any) -> Iterator[Any]:
    if hasattr(value, "__tensor_flatten__"):
        # A quantized weight is several plain tensors.
        for name in value.__tensor_flatten__()[0]:
            yield from _parts(getattr(value, name))
    elif torch.is_tensor(value):
        dense = value.detach().to_dense()
        dense = dense.dequantize() if dense.is_quantized else dense.resolve_conj().resolve_neg()
        yield repr((value.dtype, dense.shape, dense.stride())).encode()
        flat = torch.empty(dense.numel(), dtype=dense.dtype)
        flat.view(dense.shape).copy_(dense)
        yield flat.view(torch.uint8).numpy()
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    else:
        yield repr(value).encode()
