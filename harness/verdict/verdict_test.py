"""Holds honest and faulty arithmetic to the budgets, with eager PyTorch as the backend."""

import dataclasses
import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from torch.ao.quantization.fx import _decomposed  # noqa: F401

from etconform.harness.stages import reference
from etconform.harness.stages.build import InputSet
from etconform.harness.verdict import attention
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.precision import FLOAT16, NATIVE
from etconform.harness.verdict.raw import as_output

torch.manual_seed(0)
X, W = torch.randn(8, 64), torch.randn(64, 16)
NAN, INF = math.nan, math.inf


def judge(model, backend, *inputs, precision=NATIVE):
    calls = [InputSet("only", inputs)]
    [expected] = reference.expectations(
        {"forward": model}, calls, Arithmetic(precision, {})
    ).values()
    outputs = backend(*inputs)
    return compare(
        [as_output(o) for o in (outputs if isinstance(outputs, tuple) else [outputs])], expected
    )


def in_order(a, b):
    """A matrix product that adds its terms one by one, in the inputs' dtype."""
    total = torch.zeros(len(a), b.shape[1], dtype=a.dtype)
    for column, row in zip(a.T, b, strict=True):
        total += column[:, None] * row
    return total


def fake_quantize(x, scale=0.1):
    ops = torch.ops.quantized_decomposed
    integers = ops.quantize_per_tensor(x, scale, 0, -128, 127, torch.int8)
    return ops.dequantize_per_tensor(integers, scale, 0, -128, 127, torch.int8)


def quantized_product(x):
    return fake_quantize(fake_quantize(x) @ W, 0.5)


def naive_norm(x):
    return (x - x.mean(-1, True)) / ((x * x).mean(-1, True) - x.mean(-1, True) ** 2 + 1e-5).sqrt()


def two_pass_norm(x):
    return (x - x.mean(-1, True)) / (x.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()


def norm(x):
    return F.layer_norm(x, x.shape[-1:])


def in_place(x):
    y = x.exp()
    y[:, ::2].mul_(3).sub_(x.T[::2].T)
    return y


def last_of_ties(x):
    return x.shape[-1] - 1 - x.flip(-1).argmax(-1)


def topk_from_the_end(x):
    values, indices = x.flip(-1).topk(3)
    return values, x.shape[-1] - 1 - indices


TIES = torch.tensor([[1.0, 3, 3, 0, 3, 3]])
EQUAL = torch.full((2, 8192), 0.3), torch.full((8192, 2), 0.1)
SORTED = torch.randn(2, 8192).sort().values, torch.ones(8192, 2)
ON_A_STEP = torch.arange(1.0, 33)[:, None].repeat(1, 100), torch.full((100, 2), 0.01)
NEARLY_ZERO = torch.tensor([[1.0, -1.0, 2.0**-23]]), torch.ones(3, 1)
SHUFFLED = (
    torch.ones(16, 64) * torch.randn(16, 1),
    torch.stack([X[0][torch.randperm(64)] for _ in range(8)], 1),
)

HONEST = {
    "another order": (torch.mm, in_order, X, W),
    "float16 partial sums": (torch.mm, in_order, X.half(), W.half()),
    "bfloat16 partial sums": (torch.mm, in_order, X.bfloat16(), W.bfloat16()),
    "float64 in another order": (torch.mm, in_order, X.double(), W.double()),
    "equal terms": (torch.mm, in_order, *EQUAL),
    "sorted terms": (torch.mm, in_order, *SORTED),
    "floor on a step": (
        lambda a, b: (a @ b).floor() * 2,
        lambda a, b: in_order(a, b).floor() * 2,
        *ON_A_STEP,
    ),
    "equality on a step": (lambda a, b: a @ b == 7, lambda a, b: in_order(a, b) == 7, *ON_A_STEP),
    "near ties": (
        lambda a, b: (a @ b).argmax(-1),
        lambda a, b: in_order(a, b).argmax(-1),
        *SHUFFLED,
    ),
    "near ties, used": (
        lambda a, b: (a @ b).argmax(-1) + 1,
        lambda a, b: in_order(a, b).argmax(-1) + 1,
        *SHUFFLED,
    ),
    "ties in topk": (lambda x: tuple(x.topk(3)), topk_from_the_end, TIES),
    "unsorted topk": (
        lambda x: tuple(x.topk(3, sorted=False)),
        lambda x: tuple(t.flip(-1) for t in x.topk(3)),
        X,
    ),
    "unsorted topk of integers": (
        lambda x: x.topk(3, sorted=False)[0],
        lambda x: x.topk(3)[0].flip(-1),
        (X * 9).int(),
    ),
    "a rounded divisor": (lambda x: x % 5.826, lambda x: (x.float() % 5.826).half(), X.half()),
    "a remainder that may wrap": (
        lambda a, b: (a @ b) % 0.5,
        lambda a, b: (a @ b).nextafter(-b[0]) % 0.5,
        *NEARLY_ZERO,
    ),
    "a truncated remainder that may wrap": (
        lambda a, b: (a @ b + 1e-3).fmod(2.0**-10),
        lambda a, b: (a @ b + 1e-3 - 2e-6).fmod(2.0**-10),
        100 * NEARLY_ZERO[0],
        NEARLY_ZERO[1],
    ),
    "a rounded exponent": (
        lambda x: F.softplus(x, 1.7),
        lambda x: (x * 1.7).nextafter(x).exp().log1p() / 1.7,
        torch.linspace(-45, -35, 99),
    ),
    "the variance of equal values": (
        lambda x: x.var(correction=0),
        lambda x: (x - in_order(x, torch.ones(300, 1)) / 300).square().mean(),
        torch.full((1, 300), 77.7),
    ),
    "the sine of a boolean": (torch.sin, lambda x: x.float().sin(), X > 0),
    "norm of offset data": (norm, two_pass_norm, X + 1000),
    "the tail of gelu": (F.gelu, lambda x: x * 0.5 * (1 + (x * 0.5**0.5).erf()), X * 3),
    "flushed subnormals": (torch.exp, lambda x: x.exp() * (x > -87.4), torch.linspace(-104, 0, 99)),
    "a flushed gate": (F.glu, lambda x: x[:1] * 0, torch.tensor([500.0, -88.0])),
    "a true limit": (F.silu, torch.zeros_like, torch.tensor([-INF])),
    "steps that pass a whole number": (
        lambda x: x + torch.arange(0.5, 1.15, 0.1),
        lambda x: x + torch.arange(0.5, 1.15, 0.1).nextafter(x + 2),
        torch.zeros(7),
    ),
    "a pole within reach": (
        lambda x: (x * 1.1).tan(),
        lambda x: (x * 1.1).nextafter(x).tan(),
        torch.linspace(1e8, 1e9, 4000),
    ),
    "a wide intermediate": (lambda x: x * x / x, lambda x: x, torch.tensor([300.0]).half()),
    "writes through views": (in_place, lambda x: in_place(x.double()).float(), X),
    "complex numbers": (
        lambda x: torch.view_as_real(torch.view_as_complex(x.exp()) ** 2),
        lambda x: torch.view_as_real(torch.view_as_complex(x.double().exp()) ** 2).float(),
        X.view(-1, 2),
    ),
    "a real number's imaginary part": (torch.fft.rfft2, lambda x: torch.fft.rfft2(x) + 1e-6j, X),
    "a lazy conjugate": (torch.fft.ihfft, lambda x: torch.fft.ihfft(x.double()).cfloat(), X),
    "a step here and there": (
        quantized_product,
        lambda x: fake_quantize(fake_quantize(x) @ W + 0.05, 0.5),
        X,
    ),
}

FAULTY = {
    "a small gain": (torch.mm, lambda a, b: a @ b * 1.0005, X, W),
    "a float16 detour": (torch.exp, lambda x: x.exp().half().float(), X),
    "a float32 detour": (lambda x: x * 0.1, lambda x: x * torch.tensor(0.1).item(), X.double()),
    "a float16 bias under each budget": (torch.sigmoid, lambda x: x.sigmoid() * 1.01, X.half()),
    "a scalar overflowed": (lambda x: x / 1e5, torch.zeros_like, X.half() * 1000),
    "cancellation in a norm": (norm, naive_norm, X + 1000),
    "log1p by log": (torch.log1p, lambda x: (1 + x).log(), X * 1e-6),
    "moved data changed": (torch.t, lambda x: x.T.nextafter(x.T + 1), X),
    "an exact floor": (torch.floor, lambda x: (x - 1e-6).floor(), torch.tensor([3.0])),
    "an exact product's floor": (
        lambda x: (x * 2).floor(),
        lambda x: x * 2 - 1,
        torch.tensor([3.0]),
    ),
    "halves rounded up": (torch.round, lambda x: (x + 0.5).floor(), torch.tensor([2.5])),
    "a strict comparison": (lambda x: x >= 1, lambda x: x > 1, torch.ones(1)),
    "a floor two steps off": (
        lambda a, b: (a @ b).floor(),
        lambda a, b: (a @ b).floor() + 2,
        *ON_A_STEP,
    ),
    "a remainder of the wrong sign": (
        lambda a, b: (a @ b) % 0.5,
        lambda a, b: (a @ b) % -0.5,
        *NEARLY_ZERO,
    ),
    "a remainder far from wrapping": (
        lambda a, b: (a @ b + 0.25) % 0.5,
        lambda a, b: (a @ b) % 0.5,
        *NEARLY_ZERO,
    ),
    "the last of exact ties": (lambda x: x.argmax(-1), last_of_ties, TIES),
    "argmin for argmax": (lambda a, b: (a @ b).argmax(-1), lambda a, b: (a @ b).argmin(-1), X, W),
    "a tie taken twice": (lambda x: x.topk(2)[1], lambda x: torch.tensor([[1, 1]]), TIES),
    "an index out of range": (lambda x: x.topk(2)[1], lambda x: torch.tensor([[1, -1]]), TIES),
    "NaN dropped": (torch.exp, lambda x: x.exp().nan_to_num(), torch.tensor([NAN, 1])),
    "NaN invented": (torch.rsqrt, lambda x: x / x / x.sqrt(), torch.tensor([0.0, 1])),
    "infinity's sign": (torch.mul, lambda a, b: (a * b).abs(), torch.tensor([-INF]), torch.ones(1)),
    "infinity saturated": (torch.exp, lambda x: x.exp().nan_to_num(), torch.tensor([INF])),
    "a low bit of an integer": (torch.neg, lambda x: -x.double().long(), torch.tensor([2**60 + 1])),
    "a conjugate left out": (torch.fft.ihfft, lambda x: torch.fft.rfft(x, norm="forward"), X),
    "a dtype": (torch.neg, lambda x: -x.double(), X),
    "a shape": (torch.neg, lambda x: -x[None], X),
    "an output too many": (torch.neg, lambda x: (-x, -x), X),
    "every step off by one": (quantized_product, lambda x: quantized_product(x) + 0.5, X),
    "a deep float16 network's zeros": (
        lambda x: torch.linalg.matrix_power(x, 8),
        torch.zeros_like,
        (torch.randn(128, 128) / 11).half(),
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_arithmetic_passes(name):
    assert not judge(*HONEST[name]).mismatches


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_caught(name):
    model, _, *inputs = FAULTY[name]
    assert not judge(model, model, *inputs).mismatches
    assert judge(*FAULTY[name]).mismatches


def test_the_declared_precision_sets_the_budget():
    def in_float16(a, b):
        return (a.half() @ b.half()).float()

    assert judge(torch.mm, in_float16, X, W).mismatches
    assert not judge(torch.mm, in_float16, X, W, precision=FLOAT16).mismatches
    assert not judge(torch.t, lambda x: x.T.half().float(), X, precision=FLOAT16).mismatches
    assert judge(torch.floor, lambda x: x - 1, torch.tensor([3.0]), precision=FLOAT16).mismatches


def test_no_element_of_millions_is_left_without_a_budget():
    """Two roundings of about one size, whose simulated errors may cancel."""
    x = torch.rand(2**21) + 1
    [[expected]] = reference.expectations(
        {"forward": lambda x: x * 1.1 * 1.3}, [InputSet("only", (x,))], Arithmetic(NATIVE, {})
    ).values()
    roundings = (expected.budget.high / expected.values - 1) / 2**-24
    assert roundings.min() > 24 and roundings.max() < 200
    assert judge(torch.exp, lambda x: x.exp() * (1 + 1e-6), x).mismatches


@pytest.mark.parametrize(
    "options",
    [{}, {"is_causal": True, "scale": 0.3}, {"enable_gqa": True}, {"attn_mask": W[:9, :11] > -1}],
)
def test_a_long_attention_is_worked_out_in_blocks(monkeypatch, options):
    def expected():
        def attend(q, k):
            return F.scaled_dot_product_attention(q, k, k + 1, **options)

        calls = [InputSet("only", (queries, keys))]
        return reference.expectations({"forward": attend}, calls, Arithmetic(NATIVE, {}))["only"][0]

    queries, keys = (
        torch.randn(2, 4, 9, 8),
        torch.randn(2, 2 if "enable_gqa" in options else 4, 11, 8),
    )
    whole = expected()
    monkeypatch.setattr(attention, "_MOST_SCORES", 60)
    blocks = expected()
    assert blocks.values == pytest.approx(whole.values, abs=1e-12) and not blocks.budget.ceiling
    assert 0 < abs(blocks.budget_share / whole.budget_share - 1) < 0.1


def test_a_failure_names_the_worst_element_and_its_budget():
    def dented(x):
        return x.exp().index_put((torch.tensor(2), torch.tensor(3)), torch.tensor(-1.0))

    [mismatch] = judge(torch.exp, dented, X).mismatches
    assert mismatch.detail.startswith("1 of 512 elements over budget, worst at [2, 3]\ngot -1, ")
    assert 0 < float(mismatch.detail.rpartition("budget ")[2]) < 1e-4


def test_a_pass_that_means_little_says_so():
    def cancelling(x):
        return (x + 3000) - 3000

    assert judge(cancelling, cancelling, X.half()).stats[0].weak
    assert not judge(cancelling, cancelling, X).stats[0].weak


def test_extreme_sets_outside_a_flows_range_are_left_out():
    sets = [
        InputSet(name, (torch.tensor([value]),), origin=reference.Origin.EXTREME)
        for name, value in {"fits": 9.0, "huge": 1e6, "nan": NAN}.items()
    ]

    def names(precision):
        return [
            input_set.name for input_set in reference.within_range(sets, precision, quantized=False)
        ]

    assert names(NATIVE) == ["fits", "huge", "nan"]
    assert names(FLOAT16) == ["fits", "nan"]
    assert names(dataclasses.replace(FLOAT16, finite=True)) == ["fits"]


def custom(name, in_float64, usual=torch.sin):
    @torch.library.custom_op(f"verdict_test::{name}", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        return in_float64(x) if x.dtype == torch.float64 else usual(x)

    return lambda x: operator(x * 3) + 0


@pytest.mark.parametrize(
    ("name", "in_float64"),
    [("unwritten", torch.empty_like), ("zeros", torch.zeros_like), ("mm", lambda x: x.sin() / 2)],
)
def test_a_float64_kernel_that_eager_contradicts_is_not_believed(name, in_float64):
    model = custom(name, in_float64)
    assert not judge(model, lambda x: (x * 3).sin(), X).mismatches
    assert judge(model, lambda x: (x * 3).sin() * 0.75, X).mismatches


def test_an_operator_that_does_not_repeat_itself_gives_no_reference():
    counter = itertools.count(1)

    def drifting(x):
        return x + next(counter)

    with pytest.raises(reference.NoReference, match="verdict_test::drifting"):
        judge(custom("drifting", drifting, drifting), abs, X)


def test_a_wrong_output_has_the_budget_that_its_message_gives():
    [right] = judge(torch.mm, torch.mm, X, W).stats
    verdict = judge(torch.mm, lambda x, w: x @ w + 1, X, W)
    [wrong], [mismatch] = verdict.stats, verdict.mismatches
    assert right.budget is None and 0 < wrong.budget < 1e-2
    assert mismatch.detail.endswith(f", budget {wrong.budget:.2g}")


def test_a_tie_may_go_one_step_either_way_even_before_a_softmax():
    scores = torch.randn(1024, 16, generator=torch.Generator().manual_seed(0)).round(decimals=1)
    scores[:, 0] += 0.05
    scores[:, 1:] += 0.01

    def rounded(x, steps_off=0, rows=slice(None)):
        y = fake_quantize(x / 3 * 3)
        y[rows, 0] += 0.1 * steps_off * (x - y)[rows, 0].sign()
        return y

    def model(x):
        return fake_quantize(x / 3 * 3)

    after = judge(lambda x: model(x).softmax(1), lambda x: rounded(x, 1).softmax(1), scores)
    assert not after.mismatches
    assert judge(model, lambda x: rounded(x, 2, rows=0), scores).mismatches
