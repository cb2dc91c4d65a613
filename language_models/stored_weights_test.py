import pytest
import torch
from torchao.quantization import IntxWeightOnlyConfig, PerAxis, PerGroup, quantize_

from etconform.language_models.stored_weights import Buffers, Stored

pytestmark = pytest.mark.filterwarnings("ignore:The given buffer is not writable")


def quantized(weight, bits, group, algorithm="affine"):
    layer = torch.nn.Linear(*weight.shape[::-1])
    layer.weight.data = weight.clone()
    groups, dtype = PerGroup(group) if group else PerAxis(0), getattr(torch, f"int{bits}")
    quantize_(layer, IntxWeightOnlyConfig(dtype, groups, intx_choose_qparams_algorithm=algorithm))
    return layer.weight


def buffers(weight, bits):
    integers = weight.qdata
    if bits == 4:
        shifted = (integers + 8).to(torch.uint8)
        integers = shifted[:, 1::2] << 4 | shifted[:, ::2]
    return [tensor.contiguous().numpy().tobytes() for tensor in (integers, weight.scale)]


@pytest.mark.parametrize("algorithm", ["affine", "hqq_scale_only"])
@pytest.mark.parametrize(("bits", "group"), [(4, 0), (4, 32), (8, 0)])
def test_each_of_many_alike_is_found(bits, group, algorithm):
    """Uniform weights have nearly the same scale in every row."""
    torch.manual_seed(0)
    weights = torch.rand(12, 64, 128) - 0.5
    weights[0, [0, -1]] = 0
    stored = [quantized(weight, bits, group, algorithm) for weight in weights]
    held = Buffers([buffer for one in stored for buffer in buffers(one, bits)], head_size=16)
    for weight, one in zip(weights, stored, strict=True):
        assert (found := held.find(weight)).values().equal(one.dequantize())
        assert found.strays(weight) == 0
    assert held.find(torch.rand(64, 128) - 0.5) is None


def test_a_clipped_outlier_and_a_wiped_group_are_strays():
    torch.manual_seed(0)
    one = quantized(weight := torch.randn(4, 64), 4, 32)
    stored = Stored(4, one.qdata.view(4, 2, 32), one.scale.view(4, 2, 1))
    assert stored.strays(weight) == 0
    assert stored.strays(weight.where(weight != weight.max(), 4 * weight)) == 32
    stored.integers[1, 1], stored.scales[1, 1] = 0, 100
    assert stored.strays(weight) == 32
