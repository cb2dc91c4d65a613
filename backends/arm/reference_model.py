"""One delegate call on the TOSA reference model."""

import importlib.metadata
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch
import tosa_reference_model
from tosa.TosaGraph import TosaGraph

from etconform.backends.arm import vela
from etconform.harness.executor import CannotRun

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# The model logs a line that says where, and then one that says what.
_COMPLAINT = re.compile(r" AT \S+:\d+ .*\n(.+)")


def run_delegate(lowered: Any, operands: Sequence[Any]) -> list[torch.Tensor]:
    """Tensors cross the boundary as they do on a device: as bytes, in their dim order."""
    graph = lowered.processed_bytes if lowered.backend_id == "TOSABackend" else None
    if not (graph := graph or vela.tosa_of(lowered.processed_bytes)):
        raise CannotRun(f"the TOSA reference model cannot run a {lowered.backend_id} delegate")
    takes, gives = _boundary(lowered.original_module)
    arrays = [_to_array(*pair) for pair in zip(operands, takes, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        if any(map(_is_dynamic, takes)):
            graph = _with_static_shapes(graph, arrays, Path(folder))
        outputs = _run(graph, arrays, Path(folder, "log"))
    return [_to_tensor(*pair) for pair in zip(outputs, gives, strict=True)]


def _run(graph: bytes, arrays: list[np.ndarray], log: Path) -> list[np.ndarray]:
    # Otherwise an invalid graph makes the model attach gdb to this process, and hang.
    os.environ["TOSA_MODEL_NO_BACKTRACE"] = "1"
    try:
        outputs, status = tosa_reference_model.run(
            graph, arrays, debug_filename=str(log), is_unbuffered=True
        )
    except ValueError as error:
        raise RuntimeError(_explain(str(error), log)) from None
    if status != tosa_reference_model.GraphStatus.TOSA_VALID:
        raise RuntimeError(_explain(status.name, log))
    return outputs


def _explain(failure: str, log: Path) -> str:
    """With the model's first complaint on the first line, which becomes the signature."""
    said = _COLOUR.sub("", log.read_text(errors="replace")) if log.exists() else ""
    first = _COMPLAINT.search(said)
    return f"{failure}: {first[1]}\n{said[:1000]}" if first else failure


def _with_static_shapes(graph: bytes, arrays: list[np.ndarray], folder: Path) -> bytes:
    """The model takes only static shapes. Arm's `infer_shapes` derives them from the inputs'."""
    files = importlib.metadata.distribution("tosa-tools").files or []
    tools = [str(file.locate()) for file in files if file.name == "infer_shapes"]
    if not tools:
        raise CannotRun("dynamic shapes need infer_shapes, which this tosa-tools lacks")
    block = TosaGraph.GetRootAs(graph).Regions(0).Blocks(0)
    shapes = {block.Inputs(i).decode(): array.shape for i, array in enumerate(arrays)}
    (folder / "graph.tosa").write_bytes(graph)
    (folder / "case.json").write_text(json.dumps({"tosa_file": "graph.tosa", "shapes": shapes}))
    done = subprocess.run(
        [tools[0], folder / "case.json"], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        said = _COLOUR.sub("", done.stderr + done.stdout)
        raise RuntimeError(f"infer_shapes failed: {' '.join(said.split())}")
    return (folder / "resolved_graph.tosa").read_bytes()


def _boundary(program: torch.export.ExportedProgram) -> tuple[list[Any], list[Any]]:
    """Fake tensors like the delegate's inputs, and like its outputs."""
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    signature = program.graph_signature
    return [values[n] for n in signature.user_inputs], [values[n] for n in signature.user_outputs]


def _is_dynamic(like: torch.Tensor) -> bool:
    return any(isinstance(size, torch.SymInt) for size in like.shape)


def _to_array(tensor: torch.Tensor, like: torch.Tensor) -> np.ndarray:
    laid_out = tensor.detach().permute(like.dim_order()).contiguous()
    if tensor.dtype == torch.bfloat16:
        return laid_out.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    # TOSA has no unsigned types.
    return (laid_out.view(torch.int8) if tensor.dtype == torch.uint8 else laid_out).numpy()


def _to_tensor(array: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    order = like.dim_order()
    shape = array.shape if _is_dynamic(like) else [like.shape[dim] for dim in order]
    laid_out = torch.empty(shape, dtype=like.dtype)
    if array.nbytes != laid_out.nbytes:
        raise RuntimeError(
            f"the TOSA graph gives {array.dtype} {list(array.shape)}, "
            f"where the program has {like.dtype} {list(shape)}"
        )
    laid_out.view(-1).view(torch.uint8).numpy()[:] = np.frombuffer(array.tobytes(), np.uint8)
    return laid_out.permute([order.index(dim) for dim in range(like.dim())])
