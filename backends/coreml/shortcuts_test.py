import operator

import pytest
import torch
import torch.nn.functional as F
from executorch.backends.apple.coreml.quantizer import _coreml_quantizer_utils as patterns

from etconform.backends.coreml import quantization, shortcuts


def structure(module):
    places = {node: place for place, node in enumerate(module.graph.nodes)}
    return module._out_spec, [
        (
            node.op if node.op == "placeholder" else node.target,
            torch.fx.map_arg((node.args, node.kwargs), lambda used: f"%{places[used]}"),
        )
        for node in places
    ]


@pytest.mark.parametrize(
    "build",
    [
        lambda: patterns.get_conv_bn_pattern(2, F.relu6, True),
        lambda: patterns.get_linear_pattern(F.gelu),
        lambda: patterns.get_binary_op_act_pattern(operator.iadd, F.silu),
    ],
)
def test_a_pattern_is_the_same_without_dynamo(build):
    strict = build()
    with shortcuts.without_dynamo():
        assert structure(build()) == structure(strict)


def test_the_patterns_serve_model_after_model_with_no_export(monkeypatch):
    for name in shortcuts.CACHED:
        monkeypatch.setattr(patterns, name, getattr(patterns, name))
    if not shortcuts.PATTERNS.take():
        pytest.skip("the shortcut does not know this release")
    monkeypatch.delattr(patterns, "_get_aten_graph_module")
    for layer, op in ((torch.nn.Conv1d(2, 2, 1), "conv1d"), (torch.nn.Linear(2, 2), "linear")):
        model = torch.nn.Sequential(layer, torch.nn.ReLU())
        module = torch.export.export(model, (torch.ones(1, 2, 2),)).module()
        quantization.quantizer().annotate(module)
        marks = {node.name: node.meta.get("quantization_annotation") for node in module.graph.nodes}
        # Matched as one pattern: quantized before the layer, and only after its activation.
        assert marks[op].input_qspec_map and not marks[op].output_qspec
        assert marks["relu"].output_qspec
