"""One run of a deep network: plants its fault in the worker, and keeps what happened there."""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from etconform.harness.case import Case, NamedCase
from etconform.harness.executor import Loaded, Program, PythonRuntime
from etconform.harness.flow import Flow
from etconform.tools.benchmarks import layer_faults
from etconform.tools.benchmarks.deep_networks import NETWORKS
from etconform.tools.benchmarks.layer_faults import FAULTS, Layer


@dataclass(frozen=True)
class Sighting:
    """A layer as the compiler met it, with the faults that apply to it there."""

    path: str
    quantized: bool
    faults: list[str]
    fused_with: str | None


@dataclass(frozen=True)
class DeepCase:
    """Its worker leaves notes in `folder`. Without a `fault`, it is a clean run."""

    folder: Path
    model: str
    dtype: torch.dtype
    seed: int
    fault: str | None = None
    layer: str | None = None

    @property
    def name(self) -> str:
        return f"{self.model}-{self.fault or self.seed}"

    def named_case(self) -> NamedCase:
        return NamedCase(self.name, self._build)

    def sightings(self) -> list[Sighting]:
        """In order, over every lowering."""
        path = self._file("jsonl")
        lines = path.read_text().splitlines() if path.exists() else []
        return [Sighting(**json.loads(line)) for line in lines]

    def kept(self, what: str) -> np.ndarray | None:
        """The "output" of its program, of "eager", or of its "quantized" graph."""
        path = self._file(f"{what}.npy")
        return np.load(path) if path.exists() else None

    def _file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    def _keep(self, what: str, values: Tensor) -> None:
        """Only the first is of the uncut network."""
        if not (path := self._file(f"{what}.npy")).exists():
            np.save(path, values.detach().double().numpy())

    def _build(self) -> Case:
        module, x = NETWORKS[self.model].drawn(self.seed, self.dtype)
        if not _in_this_worker:
            _in_this_worker.append((self, x))
            self._wrap_compiler(module)
        self._keep("eager", module(x))
        return Case(module, [x])

    def _wrap_compiler(self, module: nn.Module) -> None:
        from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend

        weights = {path: m.weight.detach().float().clone() for path, m in layers_of(module).items()}
        compile_partition = XnnpackBackend.preprocess

        def path_of(layer: Layer) -> str:
            return max(weights, key=lambda path: layer.likeness(weights[path]))

        def faulty(partition: Any, specs: Any) -> Any:
            for layer in list(layer_faults.layers(partition)):
                path, fused = path_of(layer), layer.fused_with
                faults = [name for name, fault in FAULTS.items() if fault.applies(layer)]
                if path == self.layer and self.fault in faults:
                    FAULTS[self.fault].plant(layer)
                seen = Sighting(path, layer.quantized, faults, path_of(fused) if fused else None)
                with self._file("jsonl").open("a") as notes:
                    print(json.dumps(dataclasses.asdict(seen)), file=notes)
            return compile_partition(partition, specs)

        XnnpackBackend.preprocess = faulty


# The case that was built here and its input. The flow's process, which only warms up, has none.
_in_this_worker: list[tuple[DeepCase, Tensor]] = []


def layers_of(module: nn.Module) -> dict[str, Any]:
    kinds = (nn.Conv1d, nn.Conv2d, nn.Linear)
    return {path: layer for path, layer in module.named_modules() if isinstance(layer, kinds)}


def recording(flow: Flow) -> Flow:
    """The same flow, which also keeps each case's output, and that of its quantized graph."""
    quantize = functools.partial(_quantize, flow) if flow.quantizes else None
    return dataclasses.replace(flow, executor=_Recorder("XnnpackBackend"), quantize=quantize)


class _Recorder(PythonRuntime):
    def load(self, program: Program) -> Loaded:
        loaded = super().load(program)

        def run(method: str, inputs: Sequence[Any]) -> Sequence[Any]:
            outputs = loaded(method, inputs)
            for case, _ in _in_this_worker:
                case._keep("output", outputs[0])
            return outputs

        return run


def _quantize(flow: Flow, module: Any, calibrate: Callable[[Any], None]) -> Any:
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    assert flow.quantizer
    prepared = prepare_pt2e(module, flow.quantizer())
    calibrate(prepared)
    converted = convert_pt2e(prepared)
    for case, x in _in_this_worker:
        case._keep("quantized", converted(x))
    return converted
