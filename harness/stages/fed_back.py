"""Tensors that the caller passes to several calls and the model writes, such as a cache."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch

from etconform.harness.patches.private import version_of
from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.verdict.expected import Expected


def repeats_a_tensor(built: BuiltCase) -> bool:
    given = (call for call in built.input_sets if call.origin == Origin.GIVEN)
    uses = Counter(key for call in given for key in set(_tensors(call).values()))
    return any(count > 1 for count in uses.values())


def linked(built: BuiltCase) -> BuiltCase:
    """Each call knows which of its inputs an earlier one wrote, and has eager's values for them."""
    methods = built.methods_of(reference.copied(built.module))
    # For a tensor: the last call that wrote it, its place among that call's outputs, its value.
    writes: dict[int, tuple[str, int, torch.Tensor]] = {}
    calls = []
    with reference.unfused_kernels():
        for call in built.input_sets:
            if call.origin == Origin.GIVEN:
                keys = _tensors(call)
                earlier = {place: writes[key] for place, key in keys.items() if key in writes}
                call = replace(
                    call.with_leaves({place: write[2] for place, write in earlier.items()}),
                    carried=tuple((place, *write[:2]) for place, write in earlier.items()),
                )
                twin = call.copy()
                leaves = twin.leaves()
                versions = {place: version_of(leaves[place]) for place in keys}
                methods[call.method](*twin.args, **twin.kwargs)
                written = [place for place in keys if version_of(leaves[place]) != versions[place]]
                for output, place in enumerate(written):
                    writes[keys[place]] = call.name, output, leaves[place]
            calls.append(call)
    return replace(built, input_sets=calls)


def following(built: BuiltCase, answers: Mapping[str, Sequence[Expected]]) -> BuiltCase:
    """With the fed-back inputs of another reference than eager."""

    def follow(call: InputSet) -> InputSet:
        leaves, values = call.leaves(), {}
        for place, source, output in call.carried:
            value, like = torch.tensor(answers[source][output].values), leaves[place]
            value = torch.view_as_complex(value) if like.is_complex() else value
            values[place] = torch.empty_like(like).copy_(value)
        return call.with_leaves(values)

    return replace(built, input_sets=list(map(follow, built.input_sets)))


def _tensors(call: InputSet) -> dict[int, int]:
    """Each one's identity, by its place."""
    return {place: id(leaf) for place, leaf in enumerate(call.leaves()) if torch.is_tensor(leaf)}
