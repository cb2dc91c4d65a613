import pytest

from etconform.harness.graph import delegation

QUANTIZING = "cortex_m::quantize_per_tensor cortex_m::dequantize_per_tensor"


@pytest.mark.parametrize(
    ("family", "delegated", "left", "is_taken"),
    [
        ("conv2d", QUANTIZING, "aten::convolution", False),
        ("conv2d", f"{QUANTIZING} cortex_m::quantized_conv2d", "alloc", True),
        ("conv1d", "aten::convolution", "aten::squeeze_copy.dims aten::unsqueeze_copy", True),
        (
            "conv_padding_mode",
            "aten::slice_copy.Tensor aten::add.Tensor",
            "aten::convolution",
            False,
        ),
        ("linear", "aten::permute_copy", "aten::addmm", False),
        ("linear", "aten::linear", "aten::view_copy", True),
        ("add", f"{QUANTIZING} cortex_m::quantized_add", "aten::sum.dim_IntList", True),
        ("instance_norm", "aten::view_copy", "aten::_native_batch_norm_legit.no_stats", False),
        ("upsample_bilinear2d", "aten::upsample_bilinear2d.vec", "aten::linear", True),
        ("resize", "aten::upsample_bilinear2d.vec", "aten::linear", False),
        ("hardswish", "aten::clamp aten::mul.Tensor", "dim_order_ops::_to_dim_order_copy", True),
        ("pow_scalar", "aten::add.Tensor", "aten::pow.Tensor_Scalar", False),
        ("constant_like", "aten::add.Tensor", "aten::full_like", False),
        ("expand", "aten::add.Tensor", "aten::expand_copy", False),
        ("max_pool3d", "aten::max_pool2d", "aten::max.dim", True),
        ("cast", QUANTIZING, "dim_order_ops::_to_dim_order_copy", False),
        ("_softmax.default", "aten::mul.Tensor", "aten::_softmax", False),
        ("conv2d", "", "aten::view_copy", True),
    ],
)
def test_a_case_is_delegated_only_if_its_operator_is(family, delegated, left, is_taken):
    found = delegation.took_its_operator(f"suite/{family}", delegated.split(), left.split())
    assert found == is_taken


def test_a_model_is_delegated_if_more_than_its_quantizing_is():
    assert delegation.computes(["aten::relu"], ["aten::convolution"])
    assert not delegation.computes(QUANTIZING.split(), ["aten::convolution"])
