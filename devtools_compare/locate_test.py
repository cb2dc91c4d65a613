import dataclasses
import functools

import torch
from executorch.devtools.etrecord import parse_etrecord
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.devtools_compare.comparison import INHERITS, WRONG
from etconform.devtools_compare.locate import locate


@functools.cache
def compile_tanh_as_sigmoid():
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.dialects._ops import ops

    compile_partition = XnnpackBackend.preprocess

    def faulty(partition, specs):
        for node in partition.graph.nodes:
            if node.target is ops.edge.aten.tanh.default:
                node.target = ops.edge.aten.sigmoid.default
        return compile_partition(partition, specs)

    XnnpackBackend.preprocess = faulty


XNNPACK = dataclasses.replace(FLOWS[0], prepare=compile_tanh_as_sigmoid)


def test_the_library_names_the_culprit_of_a_module(tmp_path):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Sigmoid(), nn.Conv2d(3, 8, 1), nn.Tanh(), nn.Linear(8, 4))
    found = locate(model, (torch.randn(1, 3, 4, 8),), XNNPACK, keep=tmp_path)
    assert (found.culprit.operator, found.culprit.module) == ("aten::tanh", "2")
    table = found.to_dataframe()[:4]
    assert list(table["cause"]) == ["", "", WRONG, INHERITS]
    assert list(table["max_diff"] > 0) == [False, False, True, True]
    assert set(table["xnnpack_compute_unit"]) == set(table["portable_compute_unit"]) == {"CPU"}
    assert (found.culprit.layer, found.culprit.source) == ("Tanh", "")
    recorded = parse_etrecord(str(tmp_path / "xnnpack/model.etrecord")).edge_dialect_program
    assert "tanh" in str(recorded.graph) and "call_delegate" not in str(recorded.graph)
    kept = {path.suffix for path in (tmp_path / "xnnpack").iterdir()}
    assert kept == {".etrecord", ".bpte", ".etdp", ".bin"}
