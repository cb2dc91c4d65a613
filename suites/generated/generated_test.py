import collections
import dataclasses
import math
import re

import pytest
import torch

from etconform.harness.limits import Limits
from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import generated
from etconform.suites.generated import fresh, samples
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.spec import ALL

CASES = generated.named_cases(Limits())
SPECS = {spec.name: spec for spec in samples.SPECS}

# Core overloads with no spec: for training, random, or gone from every exported graph.
UNUSABLE = r".*_backward\..*|rand.*|atan2\.out|sym_(is_contiguous|numel|storage_offset|stride)\..*"


def eager_error(named_case):
    built = build(named_case, 0)
    try:
        built.module(*built.input_sets[0].args)
    except Exception as error:
        return f"{named_case.id}: {error}"
    return None


def calls(name, limits=None, count=40, boundary=False):
    limits = limits or Limits()
    return [SPECS[name].draw(Draw(str(n), torch.float32, limits, boundary)) for n in range(count)]


def test_sizes():
    assert len(SPECS) == len(samples.SPECS) >= 190
    assert len({named_case.id for named_case in CASES}) == len(CASES) >= 5000
    assert sum(named_case.tier <= Tier.CORE for named_case in CASES) == len(SPECS) <= 250


def test_every_core_overload_has_a_spec():
    core = set()
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        if namespace == "aten":
            overload = getattr(getattr(torch.ops.aten, name), schema.overload_name or "default")
            if torch.Tag.core in overload.tags:
                core.add(overload.__name__)
    assert sorted(name for name in core - SPECS.keys() if not re.fullmatch(UNUSABLE, name)) == []


def test_nine_samples_in_ten_of_each_operator_are_valid():
    errors = collections.defaultdict(list)
    for named_case in CASES:
        errors[named_case.base_name].append(eager_error(named_case))
    invalid = {name: list(filter(None, own)) for name, own in errors.items()}
    assert [own for name, own in invalid.items() if len(own) > len(errors[name]) / 10] == []


def test_specs_list_every_dtype_that_eager_takes():
    def taken(spec, dtype):
        drawn = (
            samples.named_case("t", spec, dtype, n, Limits(), boundary=False) for n in range(8)
        )
        return not any(map(eager_error, drawn))

    left_out = [(s, dtype) for s in samples.SPECS for dtype in ALL if dtype not in s.dtypes]
    assert [(spec.name, dtype) for spec, dtype in left_out if taken(spec, dtype)] == []


def test_limits_hold_and_boundaries_reach_them():
    limits = Limits(min_rank=2, max_rank=3, min_size=2, max_size=9, max_elements=200, max_scalar=7)
    drawn = calls("add.Scalar", limits, boundary=True) + calls("add.Scalar", limits)
    shapes = [call.arguments["self"].shape for call in drawn]
    scalars = [call.arguments["other"] for call in drawn]
    assert {len(shape) for shape in shapes} == {2, 3}
    assert (min(map(min, shapes)), max(map(max, shapes))) == (2, 9)
    assert max(map(math.prod, shapes)) <= 200
    assert (min(scalars), max(scalars)) == (-7, 7)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("add.Tensor", [False, False]),
        ("mm.default", [False, True]),
        ("where.self", [False, True, True]),
        ("embedding.default", [False, True]),
    ],
)
def test_which_operands_are_inputs(name, weights):
    assert [spec.is_weight for spec in calls(name)[0].operands()] == weights


def test_convolution_is_called_in_its_usual_forms():
    seen = set()

    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.add(func.__name__.partition(".")[0])
            return func(*args, **(kwargs or {}))

    for call in calls("convolution.default"):
        operands = [torch.ones(spec.shape) for spec in call.operands()]
        with Recorder():
            call(*operands)
    assert seen >= {f"conv{kind}{n}d" for kind in ("", "_transpose") for n in (1, 2, 3)}


def test_a_sample_depends_on_the_seed_and_not_on_its_neighbours():
    def inputs(named_case, seed):
        return [t.tolist() for t in build(named_case, seed).input_sets[0].leaves()]

    case_id = "generated/add.Tensor[dtype=int8,sample=1]"
    [usual] = [named_case for named_case in CASES if named_case.id == case_id]
    more = generated.named_cases(dataclasses.replace(Limits(), samples=90))
    [among_more] = [named_case for named_case in more if named_case.id == case_id]
    assert inputs(usual, 3) == inputs(among_more, 3) != inputs(usual, 4)


def test_random_graphs_fan_out_and_share_weights():
    row = [fresh.named_case(number, Limits()) for number in range(300)]
    assert all(fresh.find(named_case.id, Limits()).id == named_case.id for named_case in row)
    cases = [named_case.build() for named_case in row if named_case.base_name == fresh.GRAPH]
    assert {len(case.model.steps) for case in cases} == set(range(2, 11))
    reused = set()
    for case in cases:
        graph = case.model
        uses = collections.Counter(at for step in graph.steps for at in set(step.reads))
        for at in (at for at, count in uses.items() if count > 1):
            reused.add("weight" if getattr(graph.operands.get(at), "is_weight", 0) else "value")
    assert reused == {"weight", "value"}
    assert any(case.inputs[0].channels_last for case in cases)
