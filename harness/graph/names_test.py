import operator

import pytest
import torch

from etconform.harness.graph import names
from etconform.harness.patches.private import dialects

aten = torch.ops.aten


@pytest.mark.parametrize(
    ("target", "spellings"),
    [
        (aten.add_.Tensor, ("aten::add_.Tensor", "aten::add", "add", "add")),
        (aten._softmax.default, ("aten::_softmax", "aten::_softmax", "_softmax", "softmax")),
        (aten.__and__.Tensor, ("aten::__and__.Tensor", "aten::__and__", "__and__", "and")),
        (dialects.edge.aten.view_copy.default, ("aten::view_copy",) * 2 + ("view_copy", "view")),
        (operator.mul, ("mul", "mul", "", "mul")),
        (torch.ops.higher_order.cond, ("cond", "cond", "", "cond")),
    ],
    ids=str,
)
def test_spellings(target, spellings):
    full = names.operator_name(target)
    assert (full, names.qualified(target), names.base(target), names.plain(full)) == spellings


@pytest.mark.parametrize(
    "name",
    [
        "linear",
        "aten::convolution",
        "aten::convolution.out",
        "aten::_convolution",
        "aten::addmm_",
        "conv3d",
        "aten::conv_transpose3d.input",
        "aten.bmm.default",
        "torch.ops.aten.matmul",
        "llama::custom_sdpa",
    ],
)
def test_a_layer(name):
    assert names.is_layer(name)


@pytest.mark.parametrize(
    "name", ["", "aten::relu", "aten::upsample_linear1d.vec", "aten::convolution_backward", "mul"]
)
def test_no_layer(name):
    assert not names.is_layer(name)
