import torch
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.devtools_compare.comparison import INHERITS, WRONG
from etconform.devtools_compare.locate import locate

XNNPACK = FLOWS[0]


def test_the_library_names_the_culprit_of_a_module(tmp_path):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Tanh(), nn.Conv2d(3, 8, 1), nn.Softmax(-1), nn.Linear(8, 4))
    found = locate(model, (torch.randn(1, 3, 4, 8),), XNNPACK, keep=tmp_path)
    assert (found.culprit.operator, found.culprit.module) == ("aten::softmax", "2")
    table = found.to_dataframe()[:4]
    assert list(table["cause"]) == ["", "", WRONG, INHERITS]
    assert list(table["max_diff"] > 0) == [False, False, True, True]
    assert set(table["xnnpack_compute_unit"]) == set(table["portable_compute_unit"]) == {"CPU"}
    kept = {path.suffix for path in (tmp_path / "xnnpack").iterdir()}
    assert kept == {".etrecord", ".bpte", ".etdp", ".bin"}
