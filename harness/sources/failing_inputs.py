"""Saves the made-up inputs on which a program failed, as files for `--inputs`."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import save

from etconform.harness import files
from etconform.harness.failure import Failure
from etconform.harness.prepared import PreparedCall
from etconform.harness.result import Result
from etconform.harness.verdict import raw


def save_first(
    calls: Sequence[PreparedCall],
    has_state: bool,
    failures: Sequence[Failure],
    facts: Result,
    folder: Path,
) -> None:
    """With state, the method's calls before it too. A name has a digest, so no file is lost."""
    failing = {failure.input_set for failure in failures}
    first = next((at for at, call in enumerate(calls) if call.name in failing), None)
    if first is None or calls[first].name not in facts.explored_sets:
        return
    stem = re.sub(r"[^\w.-]+", "_", facts.case)[:80]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for call in calls[0 if has_state else first : first + 1]:
            if call.method == calls[first].method:
                tensors = filter(torch.is_tensor, map(raw.to_torch, call.inputs))
                data = save(
                    {str(n): t.detach().contiguous().clone() for n, t in enumerate(tensors)}
                )
                path = folder / f"{stem}.{hashlib.sha256(data).hexdigest()[:12]}.safetensors"
                with files.replacing(path) as draft:
                    draft.write_bytes(data)
                facts.saved_inputs.append(str(path))
    except (OSError, KeyError) as error:
        facts.saved_inputs.clear()
        facts.warnings.append(f"The failing input could not be saved in {folder}: {error}")
