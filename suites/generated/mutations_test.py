import msgspec
import pytest
import torch

from etconform.harness.fuzzer import source
from etconform.harness.fuzzer.model import Model
from etconform.harness.limits import Limits
from etconform.suites.generated import blocks, mutations

MODELS = [mutations.fresh_model(str(seed), Limits()) for seed in range(50)]


def layers(model):
    return [step for step in model.steps if step.operator.startswith(blocks.LAYERS)]


def weights(model):
    return [step.reads[1] for step in layers(model) if step.reads[1] in model.tensors]


def after_an_activation(model, joining):
    clamped = {s.name for s in model.steps if s.operator.startswith(("relu", "clamp", "hardtanh"))}
    return any(s.operator == joining and clamped.intersection(s.reads) for s in model.steps)


def reads_what_another_method_writes(model, place):
    written = model.needs([name for method in model.methods[:-1] for name in method.writes])
    state = {name for name, t in model.tensors.items() if t.role == "state" and name in written}
    return any(state.intersection(s.reads[place]) for s in model.parts(model.methods[-1])[1])


def shares_storage(model):
    call = list(model.run())[len(model.methods) - 1]
    storages = [call[name].untyped_storage().data_ptr() for name in model.methods[-1].returns]
    return len(set(storages)) < len(storages)


STRUCTURES = {
    "state as an input": lambda m: reads_what_another_method_writes(m, slice(1)),
    "state as a weight": lambda m: reads_what_another_method_writes(m, slice(1, None)),
    "tied weights": lambda m: len(set(weights(m))) < len(weights(m)),
    "equal weights": lambda m: len({m.tensors[w] for w in weights(m)}) < len(set(weights(m))),
    "no bias": lambda m: any(not step.reads[2:] for step in layers(m)),
    "unlike scales": lambda m: len({t.scale for t in m.tensors.values() if t.role == "input"}) > 1,
    "a residual": lambda m: after_an_activation(m, "add.Tensor"),
    "a concatenation": lambda m: after_an_activation(m, "cat.default"),
    "a dynamic size": lambda m: len(m.turns) > 2,
    "outputs that share storage": shares_storage,
}


@pytest.mark.parametrize("name", STRUCTURES)
def test_some_models_have_what_real_ones_do(name):
    assert 0 < sum(map(STRUCTURES[name], MODELS)) < len(MODELS)


def test_a_seed_says_all_about_a_model_and_a_mutant():
    assert mutations.fresh_model("0", Limits()) == MODELS[0]
    first, again, other = (mutations.mutant(MODELS[0], seed, Limits()) for seed in "aab")
    assert first == again and len({first.digest, other.digest, MODELS[0].digest}) == 3


def test_a_stored_model_and_its_case_file_compute_what_it_does():
    for model in MODELS:
        stored = msgspec.json.decode(msgspec.json.encode(model), type=Model)
        assert stored.digest == model.digest
        case = source.named_case(stored).build()
        for (name, inputs), values in zip(case.calls, model.run(), strict=True):
            returned = getattr(case.model, name)(*inputs)
            expected = [values[result] for result in model.named_methods[name].returns]
            outputs = returned if expected[1:] else [returned] * len(expected)
            assert all(torch.equal(a, b) for a, b in zip(outputs, expected, strict=True))
