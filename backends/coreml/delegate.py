"""Unpacks a delegate's payload, and passes tensors in and out as ExecuTorch's delegate does."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
import torch
from executorch.backends.apple.coreml import executorchcoreml
from torch.export.graph_signature import OutputKind

from etconform.backends.coreml.mil_function import Function, InvalidProgram
from etconform.harness.executor import CannotRun

# Starts a payload that only names a function of a model which several methods share.
_REFERENCE = b"CMJR"


class Delegate:
    """One `LoweredBackendModule`, loaded. Its Core ML state lasts from call to call."""

    def __init__(self, lowered: Any) -> None:
        payload, function = _payload(lowered)
        with tempfile.TemporaryDirectory() as folder:
            if not executorchcoreml.unflatten_directory_contents(payload, folder):
                raise InvalidProgram("the delegate's payload cannot be unpacked")
            [root] = Path(folder).iterdir()
            metadata = json.loads((root / "metadata.json").read_text())
            data = root / "model.mlpackage" / "Data" / "com.apple.CoreML"
            model = ct.proto.Model_pb2.Model.FromString((data / "model.mlmodel").read_bytes())
            self._function = Function(
                model.mlProgram.functions[function or "main"], data / "weights"
            )
        description = model.description
        if function:
            metadata = metadata["methods"][function]
            description = next(f for f in description.functions if f.name == function)
        features = {feature.name: feature.type.multiArrayType for feature in description.input}
        self._inputs = {name: features[name] for name in metadata["inputNames"]}
        self._outputs = metadata["outputNames"]
        self._declared = _declared_outputs(lowered.original_module)

    def __call__(self, operands: Sequence[Any]) -> list[torch.Tensor]:
        if (len(operands), len(self._declared)) != (len(self._inputs), len(self._outputs)):
            raise InvalidProgram(
                "the Core ML model and the delegate's call differ in their number of arguments\n"
                f"The model takes {len(self._inputs)} and gives {len(self._outputs)}; "
                f"the call passes {len(operands)} and expects {len(self._declared)}."
            )
        results = self._function(
            {
                name: _to_core_ml(operand, feature)
                for (name, feature), operand in zip(self._inputs.items(), operands, strict=True)
            }
        )
        return [
            _from_core_ml(results[name], declared)
            for name, declared in zip(self._outputs, self._declared, strict=True)
        ]


def _payload(lowered: Any) -> tuple[bytes, str | None]:
    """The packed model, and the name of the function if it has several."""
    payload = lowered.processed_bytes
    if not payload.startswith(_REFERENCE):
        return payload, None
    reference = json.loads(payload.removeprefix(_REFERENCE))
    store = lowered.named_data_store_output
    entry = store.pte_data[reference["key"]]
    return bytes(store.buffers[entry.buffer_index]), reference["functionName"]


def _declared_outputs(partition: torch.export.ExportedProgram) -> list[Any]:
    nodes: Any = partition.graph.output_node().args[0]
    return [
        node.meta["val"]
        for node, spec in zip(nodes, partition.graph_signature.output_specs, strict=True)
        if spec.kind != OutputKind.BUFFER_MUTATION
    ]


def _to_core_ml(operand: Any, feature: Any) -> np.ndarray:
    if not isinstance(operand, torch.Tensor):
        raise CannotRun("the delegate is passed a value that is not a tensor")
    # Core ML's inputs and outputs have no rank 0.
    array = np.atleast_1d(operand.detach().numpy())
    bounds = [(size, size) for size in feature.shape]
    if feature.HasField("shapeRange"):
        bounds = [
            (size.lowerBound, size.upperBound if size.upperBound >= 0 else np.inf)
            for size in feature.shapeRange.sizeRanges
        ]
    if array.ndim != len(bounds) or not all(
        low <= size <= high for size, (low, high) in zip(array.shape, bounds, strict=True)
    ):
        raise InvalidProgram(
            f"the Core ML model does not take an input of this shape\n{array.shape}, for {bounds}"
        )
    return array


def _from_core_ml(result: np.ndarray, declared: Any) -> torch.Tensor:
    if not isinstance(declared, torch.Tensor):
        raise CannotRun("the delegate gives a value that is not a tensor")
    tensor = torch.from_numpy(result.copy()).to(declared.dtype)
    return tensor.reshape(()) if declared.dim() == 0 and tensor.shape == (1,) else tensor
