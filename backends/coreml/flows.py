"""Core ML in float16, float32 and int8, and its conversion alone, which needs no Mac."""

import importlib.util
import logging
import os
import threading
from functools import partial, partialmethod
from typing import Any

from etconform.backends.coreml import quantization, shortcuts
from etconform.backends.coreml.executor import MilEvaluator
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow, Missing
from etconform.harness.verdict.precision import FLOAT16, FLOAT32, Precision

COMPUTE_UNITS = ("all", "cpu_only", "cpu_and_gpu", "cpu_and_ne")
MODEL_TYPES = ("model", "compiled_model")
TARGETS = ("iOS15", "iOS16", "iOS17", "iOS18", "iOS26")


def missing() -> Missing | None:
    if importlib.util.find_spec("coremltools") is None:
        return Missing("coremltools is not installed", "pip install 'etconform[coreml]'")
    return None


def prepare() -> None:
    from tqdm import tqdm

    # Notices and progress bars would crowd the cause out of a failure's log.
    os.environ.setdefault("ET_COREML_LOG_LEVEL", "ERROR")
    logging.getLogger("coremltools").setLevel(logging.ERROR)
    tqdm.__init__ = partialmethod(tqdm.__init__, disable=True)
    # By default all workers would share a lock, which one could die holding.
    tqdm.set_lock(threading.RLock())
    tqdm.monitor_interval = 0
    importlib.import_module("executorch.backends.apple.coreml.partition")


def prepare_mil() -> None:
    prepare()
    importlib.import_module("etconform.backends.coreml.delegate")


def partitioners(
    precision: str, target: str | None, compute_unit: str, model_type: str, skip_ops: list[str]
) -> list[Any]:
    """With no `target`, coremltools chooses one, as it does for `CoreMLPartitioner()`."""
    import coremltools as ct
    from executorch.backends.apple.coreml.compiler import CoreMLBackend
    from executorch.backends.apple.coreml.partition import CoreMLPartitioner

    specs = CoreMLBackend.generate_compile_specs(
        compute_unit=ct.ComputeUnit[compute_unit.upper()],
        minimum_deployment_target=ct.target[target] if target else None,
        compute_precision=ct.precision(precision),
        model_type=CoreMLBackend.MODEL_TYPE(model_type),
    )
    return [CoreMLPartitioner(compile_specs=specs, skip_ops_for_coreml_delegation=skip_ops)]


def _flow(name: str, precision: Precision, target: str | None = None, **fields: Any) -> Flow:
    """`target` is the default deployment target, and the oldest that the flow can use."""
    targets = TARGETS[TARGETS.index(target) :] if target else TARGETS

    def options(
        compute_unit: str = "all",
        minimum_deployment_target: str | None = target,
        model_type: str = "model",
        skip_ops: str = "",
    ) -> dict[str, Any]:
        _check("compute_unit", compute_unit, COMPUTE_UNITS)
        _check("model_type", model_type, MODEL_TYPES)
        if minimum_deployment_target is not None:
            _check("minimum_deployment_target", minimum_deployment_target, targets)
        specs = (precision.name, minimum_deployment_target, compute_unit, model_type)
        return {"partitioners": partial(partitioners, *specs, skip_ops.replace(",", " ").split())}

    shared = {"executor": PythonRuntime("CoreMLBackend"), "prepare": prepare, **options()}
    return Flow(name, precision=precision, missing=missing, options=options, **(shared | fields))


def _check(option: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{option} is one of {', '.join(allowed)}, not {value!r}")


FLOWS = [
    _flow("coreml", FLOAT16),
    _flow("coreml_fp32", FLOAT32),
    # Core ML quantizes activations from iOS 17 on, and computes between them in float16.
    _flow(
        "coreml_static_int8",
        FLOAT16,
        "iOS17",
        quantizer=quantization.quantizer,
        shortcuts=[shortcuts.PATTERNS],
    ),
    _flow("coreml_mil", FLOAT32, executor=MilEvaluator(), prepare=prepare_mil),
]
