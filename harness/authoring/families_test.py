import hashlib

import torch

from etconform.harness.authoring.families import cases, pairs, varied
from etconform.harness.authoring.tensors import POSITIVE, indices, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.stages.build import build
from etconform.harness.tier import Tier


def add(shape=(2, 3, 4, 5), alpha=1):
    return Case(lambda a, b: torch.add(a, b, alpha=alpha), tensors([shape, shape]))


def ids(family):
    return [named_case.id for named_case in family.named_cases("s/add")]


def test_ids_have_sorted_keys_and_no_positions():
    assert ids(cases(shape=[(), (2, 3)], alpha=[2.5])(add)) == [
        "s/add[alpha=2.5,shape=()]",
        "s/add[alpha=2.5,shape=2x3]",
    ]
    assert ids(pairs(shape=[(1,)], alpha=[2])(add)) == [
        "s/add[shape=1]",
        "s/add[alpha=2]",
        "s/add[alpha=2,shape=1]",
    ]


def test_the_seed_comes_from_the_base_name():
    [named_case] = cases(alpha=[2])(add).named_cases("s/add")
    digest = int.from_bytes(hashlib.md5(b"s/add").digest(), "little")
    assert named_case.seed(7) == digest % 100_000_000 + 7


def test_variations_come_for_free_and_change_the_inputs():
    named_cases = varied(tier=Tier.CORE, without=["bfloat16"])(add).named_cases("s/add")
    built = {
        named_case.id.removeprefix("s/add"): build(named_case, 0) for named_case in named_cases
    }
    first = {name: built.input_sets[0].args for name, built in built.items()}
    assert [named_case.tier for named_case in named_cases] == [Tier.CORE] + [Tier.FULL] * 6
    assert first["[dtype=float16]"][1].dtype == torch.float16
    assert first["[layout=channels_last]"][0].is_contiguous(memory_format=torch.channels_last)
    assert first["[batch=empty]"][1].shape == (0, 3, 4, 5)
    assert len(first["[weight=last]"]) == len(list(built["[weight=last]"].module.parameters())) == 1
    assert {len(s.args[0]) for s in built["[batch=dynamic]"].input_sets} == {1, 2, 3, 5}


def test_input_sets_keep_to_their_specs():
    def gather():
        return Case(lambda x, i: x.log()[i], [tensor((9,), values=POSITIVE), indices((4,), 9)])

    [named_case] = cases()(gather).named_cases("s/gather")
    sets = {input_set.name: input_set.args for input_set in build(named_case, 0).input_sets}
    assert [name for name, (x, _) in sets.items() if not (x > 0).all()] == ["zeros", "nan", "inf"]
    assert all(((i >= 0) & (i < 9)).all() for _, i in sets.values())
    assert torch.equal(sets["normal"][0], sets["again"][0])
