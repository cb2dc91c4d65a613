"""Each allowance admits a driver at the specification's limit, and refuses one well past it."""

import math

import pytest
import torch
import torch.nn.functional as F

from etconform.backends.vulkan.flows import FLOWS
from etconform.harness.stages import reference
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.precision import FLOAT16, FLOAT32
from etconform.harness.verdict.raw import as_output

VULKAN = FLOWS[0]
HALF = VULKAN.with_options({"force_fp16": "true"})
torch.manual_seed(0)
ANGLES = torch.linspace(-3.1, 3.1, 2048)
X, W = torch.randn(32, 128), torch.randn(128, 32)


def expectations(model, sets, flow=VULKAN, plain=None):
    arithmetic = Arithmetic(plain, {}) if plain else Arithmetic(flow.precision, flow.wider_bounds)
    return reference.expectations({"forward": model}, sets, arithmetic)


def judge(model, got, *inputs, **how):
    [expected] = expectations(model, [InputSet("only", inputs)], **how).values()
    verdict = compare([as_output(got)], expected)
    return "wrong" if verdict.mismatches else "weak" if verdict.stats[0].weak else "sharp"


@pytest.mark.parametrize("flow", [*FLOWS, HALF], ids=["float32", "int8", "float16"])
def test_no_drawn_set_has_nan_or_infinity(flow):
    values = {"large": 6e4, "nan": math.nan, "inf": math.inf}
    sets = [InputSet(n, (torch.tensor([v]),), origin=Origin.EXTREME) for n, v in values.items()]
    assert [one.name for one in reference.within_range(sets, flow.precision, False)] == ["large"]


@pytest.mark.parametrize("value", [math.nan, math.inf, 65504.0])
def test_a_finite_result_must_still_be_right(value):
    x = torch.tensor([[1e5, 2e5]])
    assert judge(torch.sum, torch.tensor(value), x) == "wrong"


@pytest.mark.parametrize("function", [torch.sin, torch.cos])
@pytest.mark.parametrize(("flow", "bound"), [(VULKAN, 2**-11), (HALF, 2**-7)], ids=["32", "16"])
def test_sin_and_cos_have_an_absolute_error_in_range(function, flow, bound):
    x, one = ANGLES.half().float(), F.one_hot(torch.tensor(1024), 2048)
    assert judge(function, function(x) + bound, x, flow=flow) == "sharp"
    past = 2 if flow is VULKAN else 16
    assert judge(function, function(x) + past * bound * one, x, flow=flow) == "wrong"


def test_the_error_of_sin_is_inherited_and_no_other_operator_has_it():
    assert judge(lambda x: x.sin() * 2, (ANGLES.sin() + 2**-11) * 2, ANGLES) == "sharp"
    assert judge(torch.sin, ANGLES.sin() + 2**-11, ANGLES, plain=FLOAT32) == "wrong"
    assert judge(torch.sigmoid, ANGLES.sigmoid() + 2**-11, ANGLES) == "wrong"


def test_out_of_range_anything_passes_weakly_and_the_other_elements_are_still_judged():
    x = torch.cat([ANGLES, torch.tensor([3.2])])
    got = x.sin()
    got[-1] = math.nan
    assert judge(torch.sin, got, x) == "weak"
    got[0] += 2**-9
    assert judge(torch.sin, got, x) == "wrong"


@pytest.mark.parametrize(
    "after", [torch.tanh, torch.sign, torch.argmax, lambda y: y > 0, lambda y: y.clamp(-1, 1).int()]
)
def test_nothing_that_follows_an_input_out_of_range_is_sharp(after):
    x = torch.cat([ANGLES, torch.tensor([100.0])])
    assert judge(lambda x: after(x.cos()), after(x.cos()), x) == "weak"


def test_a_drawn_set_out_of_range_is_left_out():
    sets = [InputSet(str(k), (ANGLES * k,), origin=Origin.EXTREME) for k in (1, 2)]
    assert list(expectations(torch.sin, sets)) == ["1"]


@pytest.mark.parametrize("scale", [1e-3, 1.0])
def test_tanh_may_be_a_quotient_of_exponentials(scale):
    x = ANGLES * scale
    off = (3 + 2 * x.double().abs()) * 2**-23
    up, down = x.double().exp() * (1 + off), (-x).double().exp() * (1 - off)
    got = ((up - down) / (up + down)).float()
    assert judge(torch.tanh, got, x) == "sharp"
    assert judge(torch.tanh, x.tanh() + 2**-17, x) == "wrong"
    assert scale == 1 or judge(torch.tanh, got, x, plain=FLOAT32) == "wrong"


def truncated(values):
    """To float16, toward zero."""
    mantissa, exponent = values.double().frexp()
    return ((mantissa * 2**11).trunc() / 2**11).ldexp(exponent).float()


def truncating_product(a, b):
    total = torch.zeros(len(a), b.shape[1])
    for column, row in zip(truncated(a).T, truncated(b), strict=True):
        total = truncated(total.double() + truncated(column[:, None] * row))
    return total


def test_float16_may_round_toward_zero_at_every_step():
    got = truncating_product(X, W)
    assert judge(torch.mm, got, X, W, flow=HALF) != "wrong"
    assert judge(torch.mm, got, X, W, plain=FLOAT16) == "wrong"
    assert judge(torch.mm, got, X, W) == "wrong"


def test_rounding_toward_zero_hides_no_gain():
    y = X.flip(0)
    got = truncated(truncated(X) + truncated(y))
    assert judge(torch.add, got, X, y, flow=HALF) == "sharp"
    assert judge(torch.add, got * 0.98, X, y, flow=HALF) == "wrong"


def test_an_overflow_on_the_way_excuses_a_drawn_set_alone():
    def normalized(x):
        return x * x.square().mean(-1, True).rsqrt()

    far = X + 1000
    sets = [InputSet(n, (x,), origin=Origin.EXTREME) for n, x in (("near", X), ("far", far))]
    assert list(expectations(normalized, sets, flow=HALF)) == ["near"]
    assert list(expectations(normalized, sets)) == ["near", "far"]
    assert judge(normalized, far / math.sqrt(FLOAT16.largest), far, flow=HALF) == "wrong"
