"""Calls a model with the inputs in a user's files, once they are known to fit it."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from etconform.harness.authoring import input_files
from etconform.harness.authoring.case_file import drawn_like
from etconform.harness.errors import BadCase
from etconform.harness.patches.private import pytree
from etconform.harness.stages import export
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet


def in_place_of_own(built: BuiltCase, paths: Sequence[Path], random_inputs: int) -> BuiltCase:
    """They replace the calls of `forward`, which is still exported with the case's own example."""
    if FORWARD not in built.examples:
        raise BadCase(f"{paths[0]} holds inputs for {FORWARD}, which this case never calls")
    example = built.examples[FORWARD]
    leaves = dict(zip(_names(built.module, example), example.leaves(), strict=True))
    needed = [name for name, leaf in leaves.items() if torch.is_tensor(leaf)]
    numbers = [name for name, leaf in leaves.items() if isinstance(leaf, int | float)]
    structure = pytree.tree_structure((example.args, example.kwargs))
    calls: list[InputSet] = []
    for source, tensors in input_files.calls(paths, len(needed)):
        given = input_files.by_name(source, tensors, needed, numbers)
        values = [
            _like(leaf, given[name], f"{source}: {name}") if name in given else leaf
            for name, leaf in leaves.items()
        ]
        # A result knows each call by its name.
        again = f" (call {len(calls) + 1})" if any(call.name == source for call in calls) else ""
        calls.append(InputSet(source + again, *structure.unflatten(values)))
    _check_sizes(built, list(leaves), calls)
    first = calls[0].args, calls[0].kwargs
    calls += [InputSet(f"random[{n}]", *drawn_like(first)) for n in range(random_inputs)]
    others = [call for call in built.input_sets if call.method != FORWARD]
    # Those before the first may set the state that it reads.
    place = next(at for at, call in enumerate(built.input_sets) if call.method == FORWARD)
    return replace(
        built, input_sets=[*others[:place], *calls, *others[place:]], exported_with=built.examples
    )


def _names(module: torch.nn.Module, example: InputSet) -> list[str]:
    """Of each leaf, as torch.export names them: `x`, `pair_0`, `batch_mask`."""
    signature = inspect.signature(module.forward)
    names = []
    for name, value in signature.bind_partial(*example.args).arguments.items():
        names += _paths(name, value)
    return names + [path for key, value in example.kwargs.items() for path in _paths(key, value)]


def _paths(name: str, value: Any) -> list[str]:
    return [
        "_".join([name, *(str(key).strip("[].'") for key in path)])
        for path, _ in pytree.tree_leaves_with_path(value)
    ]


def _like(example: Any, given: torch.Tensor, what: str) -> Any:
    if not torch.is_tensor(example):
        if given.dim() or type(given.item()) is not type(example):
            raise BadCase(f"{what} must be one {type(example).__name__}")
        return given.item()
    if given.dtype != example.dtype:
        raise BadCase(f"{what} is {given.dtype}, but the model takes {example.dtype}")
    if given.dim() != example.dim():
        raise BadCase(f"{what} {_difference(given, example)}")
    # A file has no say in how a tensor lies in memory.
    return torch.empty_permuted(given.shape, example.dim_order(), dtype=given.dtype).copy_(given)


def _check_sizes(built: BuiltCase, names: Sequence[str], calls: Sequence[InputSet]) -> None:
    """Before eager sees them, which would reject them without naming the file."""
    example, method = built.examples[FORWARD], None
    for call in calls:
        differences = [
            f"{name} {_difference(given, wanted)}"
            for name, given, wanted in zip(names, call.leaves(), example.leaves(), strict=True)
            if _size(given) != _size(wanted)
        ]
        if differences:
            method = method or export.export(built)[FORWARD]
            if reason := method.why_refuses(call):
                raise BadCase(f"{call.name}: {'; '.join(differences)}\n{reason}")


def _size(leaf: Any) -> Any:
    return list(leaf.shape) if torch.is_tensor(leaf) else leaf


def _difference(given: Any, example: Any) -> str:
    verb = "has shape" if torch.is_tensor(given) else "is"
    return f"{verb} {_size(given)}, but the model was exported with {_size(example)}"
