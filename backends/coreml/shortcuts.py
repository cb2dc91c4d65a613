"""Core ML's own shortcut: its quantizer exports 405 pattern graphs, a minute's work, a model."""

import functools
from typing import Any

from etconform.backends.coreml.quantization import quantizer
from etconform.harness.shortcut import Shortcut

_QUANTIZER = "executorch.backends.apple.coreml.quantizer"
# Making a matcher rewrites its pattern, so each is made once too. Matching changes neither.
CACHED = (
    "get_binary_op_act_pattern",
    "get_conv_bn_pattern",
    "get_conv_pattern",
    "get_linear_bn_pattern",
    "get_linear_pattern",
    "_SubgraphMatcherWithNameNodeMap",
)


def _build_patterns_once() -> None:
    import torch
    from executorch.backends.apple.coreml.quantizer import _coreml_quantizer_utils as patterns

    for name in CACHED:
        setattr(patterns, name, functools.cache(getattr(patterns, name)))
    with without_dynamo():
        quantizer().annotate(torch.export.export(torch.nn.ReLU(), (torch.ones(1),)).module())


def without_dynamo() -> Any:
    """A context in which export is never strict. The patterns come out the same, and sooner."""
    from unittest import mock

    import torch

    export = torch.export.export

    def non_strict(*args: Any, **kwargs: Any) -> Any:
        return export(*args, **{**kwargs, "strict": False})

    return mock.patch.object(torch.export, "export", non_strict)


PATTERNS = Shortcut(
    _build_patterns_once,
    [
        f"{_QUANTIZER}._coreml_quantizer_utils:",
        "torch.fx.passes.utils.matcher_with_name_node_map_utils:",
        "torchao.quantization.pt2e.utils:_get_aten_graph_module_for_pattern",
    ],
    {"9168ccd3ee05"},
)
