"""A user's own measure. It is given outputs in the form in which the model returns them."""

import contextlib
import functools
import numbers
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from etconform.harness.errors import BadCase
from etconform.harness.patches.private import pytree
from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase
from etconform.harness.verdict.fidelity import Outputs


@dataclass
class Metric:
    built: BuiltCase

    def __call__(self, method: str, got: Outputs, expected: Outputs) -> float:
        assert self.built.metric
        both = [self._as_returned(method, outputs) for outputs in (got, expected)]
        with _users_code():
            score = self.built.metric(*both)
        if getattr(score, "shape", None) is not None and all(side == 1 for side in score.shape):
            score = score.item()
        if not isinstance(score, numbers.Real):
            shape = f" of shape {list(score.shape)}" if hasattr(score, "shape") else ""
            raise BadCase(f"metric() must return one number, not a {type(score).__name__}{shape}")
        return float(score)

    @functools.cached_property
    def _examples(self) -> dict[str, Any]:
        """What each method returns. An earlier call may have to set its state."""
        methods, found = self.built.methods_of(reference.copied(self.built.module)), {}
        with reference.unfused_kernels():
            for call in (given.copy() for given in self.built.input_sets):
                found[call.method] = methods[call.method](*call.args, **call.kwargs)
                if found.keys() == methods.keys():
                    break
        return found

    def _as_returned(self, method: str, outputs: Outputs) -> Any:
        """The inputs that a call writes come first among its outputs, and are not returned."""
        leaves, structure = pytree.tree_flatten(self._examples[method])
        returned: Sequence[Any] = outputs[len(outputs) - len(leaves) :]
        return structure.unflatten(list(map(_like, leaves, (one.values for one in returned))))


def _like(example: Any, values: Any) -> Any:
    if not isinstance(example, torch.Tensor):
        return values.item() if isinstance(example, int | float) else example
    tensor = torch.from_numpy(values.copy())
    return (torch.view_as_complex(tensor) if example.is_complex() else tensor).to(example.dtype)


@contextlib.contextmanager
def _users_code() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)[2:3]
        where = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        raise BadCase(f"metric() raised {type(error).__name__}{where}: {error}") from None
