"""Each evaluation against something independent: PyTorch, coremltools, or MIL's own examples."""

import gc

import coremltools as ct
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from coremltools.converters.mil import Builder as mb

from etconform.backends.coreml.mil_function import OPERATIONS, Function, InvalidProgram
from etconform.harness.executor import CannotRun

# Each conversion ends with a full collection, which would visit all that was imported.
gc.freeze()

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def loaded(build, x):
    program = mb.program([mb.TensorSpec(x.shape)], opset_version=ct.target.iOS18)(build)
    model = ct.convert(
        program,
        minimum_deployment_target=ct.target.iOS18,
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    )
    return Function(model.get_spec().mlProgram.functions["main"], model.weights_dir)


def evaluate(build, x):
    return list(loaded(build, x)({"x": x}).values())


X = normal(2, 4, 6, 8)
W, C, GRID = normal(4, 2, 3, 2), normal(4), normal(2, 3, 5, 2)
TW, TC, TGRID = map(torch.from_numpy, (W, C, GRID))
POOL = {"kernel_sizes": [3, 2], "strides": [2, 3], "pad_type": "custom", "pad": [1, 1, 0, 0]}
CONV = {"weight": W, "bias": C, "groups": 2, "dilations": [2, 1]}
SAMPLE = {
    "coordinates": GRID,
    "sampling_mode": "bilinear",
    "padding_value": 0.0,
    "coordinates_mode": "normalized_minus_one_to_one",
}

LIKE_TORCH = [
    (
        "conv",
        {**CONV, "strides": [1, 2], "pad_type": "custom", "pad": [1, 2, 0, 3]},
        lambda x: F.conv2d(F.pad(x, (0, 3, 1, 2)), TW, TC, (1, 2), 0, (2, 1), 2),
    ),
    (
        "conv",
        {**CONV, "pad_type": "same"},
        lambda x: F.conv2d(F.pad(x, (0, 1, 2, 2)), TW, TC, 1, 0, (2, 1), 2),
    ),
    (
        "conv_transpose",
        {**CONV, "strides": [3, 2], "pad_type": "custom", "pad": [2, 2, 1, 1]},
        lambda x: F.conv_transpose2d(x, TW, TC, (3, 2), (2, 1), 0, 2, (2, 1)),
    ),
    (
        "max_pool",
        {**POOL, "ceil_mode": True},
        lambda x: F.max_pool2d(x, (3, 2), (2, 3), (1, 0), ceil_mode=True),
    ),
    (
        "avg_pool",
        {**POOL, "ceil_mode": True},
        lambda x: F.avg_pool2d(x, (3, 2), (2, 3), (1, 0), True),
    ),
    (
        "avg_pool",
        {**POOL, "exclude_padding_from_average": True},
        lambda x: F.avg_pool2d(x, (3, 2), (2, 3), (1, 0), False, False),
    ),
    (
        "batch_norm",
        {"mean": C, "variance": C * C, "gamma": -C, "beta": 2 * C},
        lambda x: F.batch_norm(x, TC, TC * TC, -TC, 2 * TC),
    ),
    ("instance_norm", {"gamma": C}, lambda x: F.instance_norm(x, weight=TC)),
    (
        "upsample_bilinear",
        {"scale_factor_height": 1.7, "scale_factor_width": 0.6, "align_corners": False},
        lambda x: F.interpolate(x, (10, 4), mode="bilinear"),
    ),
    (
        "upsample_nearest_neighbor",
        {"scale_factor_height": 1.5, "scale_factor_width": 2.0},
        lambda x: F.interpolate(x, (9, 16)),
    ),
    (
        "resample",
        {**SAMPLE, "padding_mode": "constant", "align_corners": False},
        lambda x: F.grid_sample(x, TGRID, align_corners=False),
    ),
    (
        "resample",
        {**SAMPLE, "padding_mode": "reflection", "align_corners": True},
        lambda x: F.grid_sample(x, TGRID, padding_mode="reflection", align_corners=True),
    ),
    (
        "resample",
        {**SAMPLE, "padding_mode": "border", "align_corners": False},
        lambda x: F.grid_sample(x, TGRID, padding_mode="border", align_corners=False),
    ),
    ("pixel_shuffle", {"upscale_factor": 2}, lambda x: F.pixel_shuffle(x, 2)),
    ("pixel_unshuffle", {"downscale_factor": np.uint32(2)}, lambda x: F.pixel_unshuffle(x, 2)),
    ("sliding_windows", {"axis": 3, "size": 3, "stride": 2}, lambda x: x.unfold(3, 3, 2)),
    ("band_part", {"lower": 1, "upper": 2}, lambda x: x.triu(-1).tril(2)),
]


@pytest.mark.parametrize(("op", "operands", "expected"), LIKE_TORCH)
def test_agrees_with_pytorch(op, operands, expected):
    [result] = evaluate(lambda x: getattr(mb, op)(x=x, **operands), X)
    torch.testing.assert_close(torch.from_numpy(result), expected(torch.from_numpy(X)))


LIKE_VALUE_INFERENCE = [
    ("argsort", {"axis": 1}),
    ("clamped_relu", {"alpha": 0.3, "beta": 0.5}),
    ("cumsum", {"axis": 2, "reverse": True}),
    ("gather", {"indices": [[3, 0], [1, 1]], "axis": 1}),
    ("gelu", {"mode": "TANH_APPROXIMATION"}),
    ("layer_norm", {"axes": [1, -1], "gamma": normal(4, 8)}),
    ("matmul", {"y": normal(3, 8), "transpose_y": True}),
    ("pad", {"pad": [1, 2, 3, 0], "mode": "reflect"}),
    ("reduce_log_sum_exp", {"axes": [0, -1]}),
    ("reshape", {"shape": [-1, 0, 0]}),
    ("slice_by_size", {"begin": [0, 1, 2, 3], "size": [1, -1, 2, 4]}),
    ("softplus_parametric", {"alpha": C, "beta": -C}),
    ("split", {"split_sizes": [1, 5], "axis": 2}),
    ("topk", {"k": 2, "axis": 2, "ascending": True}),
]


@pytest.mark.parametrize(("op", "operands"), LIKE_VALUE_INFERENCE)
def test_agrees_with_coremltools_where_that_is_right(op, operands):
    inferred = []

    def build(x):
        on_constant = getattr(mb, op)(x=X, **operands)
        inferred.extend(on_constant if isinstance(on_constant, list | tuple) else [on_constant])
        return getattr(mb, op)(x=x, **operands)

    for result, expected in zip(evaluate(build, X), inferred, strict=True):
        np.testing.assert_allclose(result, expected.val, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("mode", "grid"),
    [
        ("UNALIGN_CORNERS", [0, 0.1, 0.5, 0.9, 1]),
        ("STRICT_ALIGN_CORNERS", [0, 0.25, 0.5, 0.75, 1]),
        ("DEFAULT", [0, 0.4, 0.8, 1, 1]),
        ("OFFSET_CORNERS", [0.1, 0.3, 0.5, 0.7, 0.9]),
    ],
)
def test_resizes_as_in_the_examples_of_its_definition(mode, grid):
    resized = OPERATIONS["resize_bilinear"](np.array([[[0.0, 1.0]]]), 1, 5, mode)
    np.testing.assert_allclose(resized, [[grid]])


def test_runs_loops_and_branches():
    def build(x):
        _, doubled = mb.while_loop(
            _cond=lambda i, y: mb.less(x=i, y=3),
            _body=lambda i, y: (mb.add(x=i, y=1), mb.add(x=y, y=y)),
            loop_vars=(0, x),
        )
        return mb.cond(
            pred=mb.greater(x=mb.reduce_sum(x=x), y=0.0),
            _true_fn=lambda: mb.add(x=doubled, y=1.0),
            _false_fn=lambda: mb.sub(x=doubled, y=1.0),
        )

    assert evaluate(build, np.float32([2]))[0] == 17
    assert evaluate(build, np.float32([-2]))[0] == -17


def test_rounds_each_result_to_its_declared_type():
    def build(x):
        return mb.sub(x=mb.add(x=x, y=1e8), y=1e8)

    assert evaluate(build, np.float32([1]))[0] == 0


def test_an_index_out_of_range_is_the_programs_fault():
    with pytest.raises(InvalidProgram, match="gather"):
        evaluate(lambda x: mb.gather(x=x, indices=mb.cast(x=x, dtype="int32")), np.float32([5]))


def test_an_unknown_operation_is_refused_before_anything_runs():
    with pytest.raises(CannotRun, match="no local_response_norm"):
        loaded(lambda x: mb.local_response_norm(x=x, size=3), X)


def test_what_mil_leaves_open_is_not_judged():
    with pytest.raises(CannotRun, match="does not define"):
        evaluate(lambda x: mb.upsample_nearest_neighbor(x=x, scale_factor_height=1.45), X)
