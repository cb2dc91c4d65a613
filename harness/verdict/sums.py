"""What operators that hold sums may lose, in units of the working precision's roundoff."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import LARGE
from etconform.harness.verdict.precision import FLOAT32, Precision

# Takes the call, its float64 results and the working precision. Gives a loss for each result.
Rule = Callable[[Call, list[Tensor], Precision], list[Tensor]]


# How grid_sampler numbers its modes.
_BORDER, _BICUBIC = 1, 2


def growth(terms: float, working: Precision) -> float:
    """How the errors of adding like terms pile up, when they lean no one way."""
    return 1.25 if working.careful else 1 + math.sqrt(terms) / 4


def sum_loss(
    terms: float, working: Precision, total: Tensor, squares: Tensor, lagged: Tensor | None
) -> Tensor:
    """`squares` sums the terms' squares, and `lagged` the products of neighbouring terms.

    Equal or sorted terms build large partial sums and round the same way again and again, so
    their error grows with their number, and not with its root.
    """
    spread = squares.abs().sqrt()
    magnitude = math.sqrt(terms) * spread
    likeness = (total / magnitude).square().nan_to_num(0.0)
    if lagged is not None:
        likeness = likeness.maximum((lagged / squares).nan_to_num(0.0))
    leaning = likeness.clamp(max=1) ** 3 * magnitude * (terms / 8) * (not working.careful)
    return growth(terms, working) * (spread + total.abs()) + leaning


def times_neighbour(values: Tensor, dim: int) -> Tensor:
    if values.numel() <= LARGE:
        return values * values.roll(1, dim)
    # The same, with no copy: rolling a model's weights took a third of its budgets' time.
    products, rest = torch.empty_like(values), values.shape[dim] - 1
    for at, before, length in ((1, 0, rest), (0, rest, 1)):
        factors = values.narrow(dim, at, length), values.narrow(dim, before, length)
        torch.mul(*factors, out=products.narrow(dim, at, length))
    return products


def _matrix_product(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    *addend, left, right = [name for name in call.arguments if isinstance(call[name], Tensor)]
    scales = {name: call[name] ** 2 for name in ("alpha", "beta") if name in call.arguments}
    terms = call[left].shape[-1] * (call[left].shape[0] if call.name == "addbmm" else 1)
    [squares] = call.run(lambda operand: operand.center.square(), **scales)
    neighbours = {
        left: times_neighbour(call[left], -1),
        right: times_neighbour(call[right], -min(call[right].dim(), 2)),
        **{name: torch.zeros_like(call[name]) for name in addend},
    }
    [lagged] = call.run(**neighbours, **scales)
    return [sum_loss(terms + len(addend), working, results[0], squares, lagged)]


def _convolution(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    weight = call["weight"]
    channels = call.first.shape[1] // call["groups"]
    [squares] = call.run(lambda operand: operand.center.square())
    lagged = None
    if channels > 1:
        [lagged] = call.run(
            input=times_neighbour(call.first, 1),
            weight=times_neighbour(weight, 0 if call["transposed"] else 1),
            bias=None,
        )
    return [
        sum_loss(channels * math.prod(weight.shape[2:]) + 1, working, results[0], squares, lagged)
    ]


def _reduction(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    values = call.first.double()
    dims = [call["dim"]] if isinstance(call["dim"], int) else call["dim"] or [-1]
    terms = values.numel() / max(results[0].numel(), 1)
    if call["kernel_size"]:
        terms = max(call["kernel_size"]) ** (3 if call.name.endswith("3d") else 2)
    elif call.name == "cumsum" and values.dim():
        terms = values.shape[dims[0]]
    terms = max(terms, 1)
    # An average's terms are already divided by their number.
    share = 1 if call.name in ("sum", "nansum", "cumsum") else terms
    squares = call.run(self=values.square())[0] / share
    lagged = None
    if values.dim() and "pool" not in call.name:
        lagged = call.run(self=times_neighbour(values, dims[-1]))[0] / share
    return [sum_loss(terms, working, results[0], squares, lagged)]


def _softmax(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    values, dim = call.first, call["dim"]
    terms = values.shape[dim] if values.dim() else 1
    peak = values.amax(dim, keepdim=True)
    # The exponentials are all positive, and are often equal.
    relative = (
        (values - peak).abs() + 2 * growth(terms, working) + terms / 32 * (not working.careful)
    )
    if call.name == "_log_softmax":
        return [relative + peak.abs()]
    return [relative * results[0]]


def _normalization(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    values = call.first
    affine_shape = [-1] + [1] * (values.dim() - 2)
    if call.name == "native_layer_norm":
        affine_shape = call["normalized_shape"]
        rows, dims = values, list(range(-len(affine_shape), 0))
    elif call.name == "native_group_norm":
        rows, dims = values.reshape(call["N"], call["group"], -1), [2]
    else:
        rows, dims = values, [0, *range(2, values.dim())]
    if call["running_mean"] is None or call["training"]:
        variance, mean = torch.var_mean(rows, dims, correction=0, keepdim=True)
        piled = growth(rows.numel() / mean.numel(), working)
        shift = piled * (mean.abs() + variance.sqrt())
    else:
        mean, variance = (call[f"running_{s}"].reshape(affine_shape) for s in ("mean", "var"))
        piled, shift = 2, mean.abs()
    scale = (variance + call["eps"]).rsqrt()
    loss = ((rows.abs() + shift + piled * (rows - mean).abs()) * scale).reshape(values.shape)
    if call["weight"] is not None:
        loss = loss * call["weight"].reshape(affine_shape).abs()
    statistics = (shift, scale * (piled + shift * scale))
    return [loss + results[0].abs()] + [
        lost.reshape(result.shape) if lost.numel() == result.numel() else result.abs()
        for lost, result in zip(statistics, results[1:], strict=False)
    ]


def _spread(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    """Variance and deviation, each perhaps with the mean: they lose what the mean loses."""
    size = call.first.square().mean(call["dim"] or None).sqrt().reshape(results[0].shape)
    terms = call.first.numel() / max(size.numel(), 1)
    piled = growth(terms, working)
    from_mean = piled * size
    if call.name.startswith("var"):
        # Of equal values, only the square of the mean's error is left.
        from_mean = from_mean * results[0].sqrt() + (size * (piled + terms / 8)) ** 2 * working.unit
    return [piled * results[0] + from_mean, piled * size][: len(results)]


def _resampling(call: Call, results: list[Tensor], working: Precision) -> list[Tensor]:
    """Coordinates are rounded too, which shifts weight between neighbours."""
    image = call.first
    pool = (F.max_pool1d, F.max_pool2d, F.max_pool3d)[image.dim() - 3]

    def around(values: Tensor) -> Tensor:
        """For each result, the largest of `values` among the pixels that it may draw on."""
        nearby = pool(values, 3, stride=1, padding=1)
        if "bicubic" in call.name or call["interpolation_mode"] == _BICUBIC:
            # Its taps reach further, and their signs would cancel unequal neighbours.
            nearby = nearby.amax((-2, -1), keepdim=True).expand_as(image)
        border = {"padding_mode": _BORDER} if "grid" in call.arguments else {}
        return call.run(**{next(iter(call.arguments)): nearby}, **border)[0].abs()

    coordinates = max(image.shape[2:]) * min(1.0, FLOAT32.unit / working.unit)
    loss = around(image.abs().nan_to_num(0.0, 0.0)) * (2 + coordinates)
    if image.isfinite().all():
        return [loss]
    # Honest formulas differ on a difference of infinities, and on NaN with a weight of zero.
    near_nan = (around(image.isnan().double()) > 0) & ~results[0].isnan()
    return [loss.masked_fill(near_nan | (around(image.isinf().double()) > 0), math.inf)]


_GROUPS: dict[Rule, str] = {
    _matrix_product: "mm bmm mv dot vdot addmm addmv addbmm baddbmm",
    _convolution: "convolution _convolution",
    _reduction: "sum nansum mean cumsum avg_pool2d avg_pool3d _adaptive_avg_pool2d "
    "_adaptive_avg_pool3d",
    _softmax: "_softmax _safe_softmax _log_softmax",
    _normalization: "native_layer_norm native_group_norm native_batch_norm "
    "_native_batch_norm_legit _native_batch_norm_legit_no_training",
    _spread: "var std var_mean std_mean",
    _resampling: "upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d "
    "_upsample_bilinear2d_aa _upsample_bicubic2d_aa grid_sampler_2d grid_sampler_3d",
}
RULES = {name: rule for rule, names in _GROUPS.items() for name in names.split()}
# Unlike a layer of a graph, these are as the dispatcher has them, and take in products of vectors.
OF_PRODUCTS = frozenset(f"{_GROUPS[_matrix_product]} {_GROUPS[_convolution]}".split())

# Only these may give an infinite loss, which allows any answer.
RESAMPLERS = frozenset(_GROUPS[_resampling].split())
