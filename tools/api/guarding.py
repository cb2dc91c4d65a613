"""For an app's own export script: wrappers that keep nodes out of a delegate, or in float."""

import functools
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from etconform.harness.errors import UsageError
from etconform.harness.faults import choices
from etconform.tools.driver import catalog

__all__ = ["guard", "keep_in_float", "keep_out"]

_Folder = str | os.PathLike[str]


def guard(
    partitioner: Any, *, extremes: bool = False, faults: _Folder | Sequence[_Folder] = ()
) -> Any:
    """The partitioner, but it leaves the nodes with known faults to the portable kernels.

    Given a PT2E quantizer, it keeps the nodes that quantizing gets wrong in float. Each such node
    is logged as a warning, to the logger `etconform`.

    Args:
        partitioner: Any of ExecuTorch's, or your own, or a quantizer.
        extremes: Also avoids the faults that need NaN, infinity or huge values.
        faults: Folders of your own catalogues, in place of the registered backends'.
    """
    from etconform.harness.faults.masking import Masking, delegate_of

    folders = tuple(map(Path, [faults] if isinstance(faults, str | os.PathLike) else faults))
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"the catalogue {folder} is not a folder")
    if hasattr(partitioner, "annotate") and not isinstance(partitioner, type):
        from etconform.harness.faults.kept_in_float import KeptInFloat

        wrong = choices.QuantizingFaults(folders or _catalogues())
        return KeptInFloat(partitioner, wrong, for_user=True)
    _check_partitioner(partitioner)
    known, delegate = (
        choices.KnownFaults(folders or _catalogues(), extremes),
        delegate_of(partitioner),
    )
    if not (folders or delegate):
        kind = type(partitioner).__name__
        raise UsageError(f"{kind} has no delegation_spec, so name its catalogue with faults=")
    if not known.of(delegate):
        logging.getLogger("etconform").warning("etconform knows no fault of %s to avoid", delegate)
    return Masking(partitioner, known, for_user=True)


def keep_out(partitioner: Any, names: Iterable[str]) -> Any:
    """The partitioner, but it leaves these nodes of the exported graph to the portable kernels.

    The first lowering with it raises `UsageError` for a name that no method's graph has.
    """
    from etconform.harness.faults.masking import Masking

    _check_partitioner(partitioner)
    return Masking(partitioner, choices.Nodes(_names(names)), for_user=True)


def keep_in_float(quantizer: Any, names: Iterable[str]) -> Any:
    """The PT2E quantizer, but it does not annotate these nodes of the exported graph."""
    from etconform.harness.faults.kept_in_float import KeptInFloat

    if not hasattr(quantizer, "annotate"):
        raise UsageError(f"expected a PT2E quantizer, not {type(quantizer).__name__}")
    return KeptInFloat(quantizer, choices.Nodes(_names(names)))


def _check_partitioner(partitioner: Any) -> None:
    if isinstance(partitioner, type) or not hasattr(partitioner, "partition"):
        raise UsageError(f"expected a partitioner, such as XnnpackPartitioner(), not {partitioner}")


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@functools.cache
def _catalogues() -> tuple[Path, ...]:
    return catalog.Flows().catalogues()
