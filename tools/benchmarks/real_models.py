"""Trained models at their real size. As a program, it exports and runs one in stock ExecuTorch."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from etconform.harness.patches import private
from etconform.language_models import encoder_decoder, source
from etconform.language_models.convention import Convention
from etconform.language_models.decoder import Decoder
from etconform.language_models.request import DEFAULT_TEXT, LONGEST, SLOTS
from etconform.suites.pretrained import speech, vision

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
Calls = Sequence[tuple[str, tuple[Any, ...]]]


def whisper() -> tuple[nn.Module, Calls]:
    name = "openai/whisper-tiny"
    module = encoder_decoder.of(source.model(name), SLOTS)
    voice = speech.vowels(3).numpy()
    heard = source.feature_extractor(name)(voice, sampling_rate=speech.RATE, return_tensors="pt")
    encoded = module.encoder(heard.input_features)
    steps = [encoder_decoder.inputs(token, encoded, at) for at, token in enumerate(speech.PROMPT)]
    return module, [("encoder", (heard.input_features,)), *(("text_decoder", s) for s in steps)]


def vit() -> tuple[nn.Module, Calls]:
    case: Any = vision.vit_base.build()
    return case.model.eval(), [("forward", tuple(case.inputs))]


class _Method(nn.Module):
    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self.name = module, name

    def forward(self, *inputs: Any) -> Any:
        return getattr(self.module, self.name)(*inputs)


def _stock_whisper() -> None:
    module, calls = whisper()
    examples = dict(reversed(calls))
    _run({n: torch.export.export(_Method(module, n), x) for n, x in examples.items()}, calls)


def _stock_vit() -> None:
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    module, calls = vit()
    [(_, inputs)] = calls
    config = xnnpack.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True)
    graph = torch.export.export(module, inputs).module()
    prepared = prepare_pt2e(graph, xnnpack.XNNPACKQuantizer().set_global(config))
    prepared(*inputs)
    _run({"forward": torch.export.export(convert_pt2e(prepared), inputs)}, calls)


def _stock_smollm() -> None:
    from torchao import quantization

    text = source.tokenized(DEFAULT_TEXT.read_text(), source.tokenizer(SMOLLM))
    convention, tokens = Convention(SLOTS, LONGEST), text.prompt(SLOTS)
    module = Decoder(source.model(SMOLLM), convention, tokens)
    config = quantization.Int8DynamicActivationIntxWeightConfig(
        torch.int4, quantization.PerGroup(32)
    )
    quantization.quantize_(module, config)
    inputs = [convention.inputs(tokens[:LONGEST], 0)]
    inputs += [convention.inputs([tokens[at]], at) for at in range(LONGEST, SLOTS)]
    program = torch.export.export(module, inputs[0], dynamic_shapes=convention.dynamic_shapes())
    _run({"forward": program}, [("forward", one) for one in inputs])


def _run(programs: dict[str, Any], calls: Calls) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower
    from executorch.runtime import Runtime

    edge = to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()])
    private.reset_threadpool(1)
    loaded = Runtime.get().load_program(edge.to_executorch().buffer)
    for method, inputs in calls:
        loaded.load_method(method).execute(inputs)


if __name__ == "__main__":
    # As etconform's workers have it. More threads would only spend CPU time waiting.
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    {"whisper": _stock_whisper, "vit": _stock_vit, "smollm": _stock_smollm}[sys.argv[1]]()
