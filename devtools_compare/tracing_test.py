"""Core ML's runtime is not here, so the events are written as it documents them."""

import numpy as np
import torch
from executorch.exir import to_edge_transform_and_lower

from etconform.backends.xnnpack.flows import partitioners
from etconform.devtools_compare import tracing
from etconform.devtools_compare.events import DELEGATE_CALL, Event
from etconform.harness.verdict.expected import Output


def test_a_value_that_a_delegate_logs_is_its_last_nodes():
    inner, outer = (Output("float32", np.array([value])) for value in (1.0, 2.0))
    parts = [
        tracing._Part(key, handle, "CoreMLBackend 0", output)
        for key, handle, output in (("conv", 1, None), ("relu", 2, None), ("exp", 3, 0))
    ]
    found = tracing.Trace({part.key: tracing.Seen() for part in parts})
    happened = [
        Event("a portable kernel that makes an operand", (1,), None, [outer], {}),
        Event("fused", (1, 2), None, [inner], {}, is_in_delegate=True),
        Event(DELEGATE_CALL, (1, 2, 3), None, [outer], {}),
    ]
    tracing._match(happened, parts, found)
    values = [seen.value for seen in found.operators.values()]
    assert values[0] is None and values[1] is inner and values[2] is outer


def test_the_debug_buffer_has_room_for_inner_values():
    model = torch.nn.Sequential(*[torch.nn.Sigmoid()] * 8)
    exported = torch.export.export(model, (torch.ones(1000),))
    module = to_edge_transform_and_lower(exported, partitioner=partitioners()).exported_program()
    module = module.graph_module
    assert tracing._debug_buffer_size(module) < 8 * 4000
    module.lowered_module_0._backend_id = "CoreMLBackend"
    assert tracing._debug_buffer_size(module) > 8 * 4000
