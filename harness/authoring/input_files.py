"""Reads a user's inputs from `.npz`, `.safetensors` and `.npy` files. Nothing is unpickled."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from etconform.harness.errors import BadCase

Tensors = dict[str, torch.Tensor]


def calls(paths: Sequence[Path], tensor_count: int) -> Iterator[tuple[str, Tensors]]:
    """Each call's files and its tensors, for a model that takes so many."""
    together = [path for path in paths if path.suffix == ".npy"] if tensor_count != 1 else []
    for index, path in enumerate(paths):
        if path not in together:
            yield str(path), _read(path)
        elif index == paths.index(together[0]):
            tensors = {str(n): _read(part)["0"] for n, part in enumerate(together)}
            yield " ".join(map(str, together)), tensors


def by_name(
    source: str, tensors: Tensors, needed: Sequence[str], optional: Sequence[str]
) -> Mapping[str, torch.Tensor]:
    """Keys are the inputs' names, or else places among the `needed`: `arr_0` or `0`, and so on."""
    takes = f"the model takes {len(needed)}: {', '.join(needed)}"
    places = {key: re.fullmatch(r"(?:arr_)?(\d+)", key) for key in tensors.keys() - set(needed)}
    named = dict(tensors)
    for key, place in places.items():
        if not place and key not in optional:
            raise BadCase(f"{source} has an input named {key!r}, but {takes}")
    if (count := len(tensors.keys() - set(optional))) != len(needed):
        raise BadCase(f"{source} has {count} {'input' if count == 1 else 'inputs'}, but {takes}")
    for key, place in places.items():
        if place and int(place[1]) < len(needed):
            named[needed[int(place[1])]] = named.pop(key)
    if absent := [name for name in needed if name not in named]:
        raise BadCase(f"{source} has {', '.join(tensors)}, and so nothing for {absent[0]!r}")
    return named


def _read(path: Path) -> Tensors:
    if path.suffix not in (".npz", ".npy", ".safetensors"):
        raise BadCase(f"{path} is not a .npz, .npy or .safetensors file")
    try:
        if path.suffix == ".safetensors":
            from safetensors.torch import load_file

            return dict(load_file(path))
        loaded = np.load(path, allow_pickle=False)
        arrays = {"0": loaded} if path.suffix == ".npy" else loaded
        return {key: torch.from_numpy(array) for key, array in arrays.items()}
    except Exception as error:
        # numpy takes any file that it does not know for a pickle, and advises trusting it.
        cause = "it is damaged, or holds a pickle" if "pickle" in str(error) else error
        raise BadCase(f"cannot read {path}: {cause}") from None
