"""Finds what quantizing changes besides rounding, such as a norm that is folded wrongly.

The quantized graph is the reference, so no comparison with the program can show that.
"""

import numpy as np
import torch

from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import is_nothing
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, quantize, reference
from etconform.harness.tracker import Tracker

_SIGNATURE = "quantizing changes the model, even with no rounding"
# In dB. Rounding seldom leaves less, and a quantizer's own approximations leave far more.
_LEAST_SQNR = 20.0


class _Copy(torch.nn.Module):
    def forward(self, value: object) -> object:
        return value.clone() if isinstance(value, torch.Tensor) else value


def check(model: Model, flow: Flow, tracker: Tracker) -> None:
    """A first call that quantizing spoils is made again, with a copy in the place of each grid."""
    built, call = model.built, model.built.input_sets[0]
    eager = model.eager[call.name]
    is_spoilt = any(snr is not None and snr < _LEAST_SQNR for snr in model.quantization_snrs)
    if not is_spoilt or not flow.quantizer or flow.quantize or flow.quantize_eager:
        return
    if built.is_quantized or is_nothing(eager):
        return
    from torchao.quantization.pt2e import FakeQuantizeBase, ObserverBase
    from torchao.quantization.pt2e.quantize_pt2e import prepare_pt2e

    with tracker.stage(Stage.QUANTIZE):
        method = export.export(built)[call.method]
        prepared = prepare_pt2e(method.graph_module(), flow.quantizer())
        for node in prepared.graph.find_nodes(op="call_module"):
            if isinstance(prepared.get_submodule(node.target), ObserverBase | FakeQuantizeBase):
                prepared.set_submodule(node.target, _Copy())
        with reference.restoring(prepared.buffers()):
            answers = reference.answer({call.method: prepared}, method.in_layout(call))
        snrs = quantize.snrs(eager, answers)
    for number, (right, snr) in enumerate(zip(eager, snrs, strict=True)):
        # A quantizer may put a large number in the place of an infinity.
        if snr is not None and snr < _LEAST_SQNR and np.isfinite(right.values).all():
            message = f'{_SIGNATURE}\noutput {number}, input set "{call.name}": {snr:.1f} dB'
            where = Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, Blame.QUANTIZER
            raise Failure(*where, message, _SIGNATURE)
