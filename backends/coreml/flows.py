"""Core ML in float16, float32 and int8, and its conversion alone, which needs no Mac."""

import importlib.util
import logging
import os
import threading
from functools import partial, partialmethod
from typing import Any

from etconform.backends.coreml import quantization, shortcuts
from etconform.backends.coreml.executor import MilEvaluator
from etconform.harness import machine
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow, Missing
from etconform.harness.verdict.precision import FLOAT16, FLOAT32, Precision

PACKAGES = ["coremltools"]
COMPUTE_UNITS = ("all", "cpu_only", "cpu_and_gpu", "cpu_and_ne")
MODEL_TYPES = ("model", "compiled_model")
TARGETS = ("iOS15", "iOS16", "iOS17", "iOS18", "iOS26")
# The first with state, and the flows' default.
CURRENT = "iOS18"


def missing() -> Missing | None:
    if importlib.util.find_spec("coremltools") is None:
        if machine.platform_name() == "linux-aarch64":
            return Missing("coremltools has no wheel for Linux on Arm", "Use x86-64, or a Mac")
        return Missing("coremltools is not installed", "Run `pip install coremltools`")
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
    precision: str,
    target: str,
    compute_unit: str,
    model_type: str,
    skip_ops: list[str],
    takes_state: bool,
) -> list[Any]:
    import coremltools as ct
    from executorch.backends.apple.coreml.compiler import CoreMLBackend
    from executorch.backends.apple.coreml.partition import CoreMLPartitioner

    specs = CoreMLBackend.generate_compile_specs(
        compute_unit=ct.ComputeUnit[compute_unit.upper()],
        minimum_deployment_target=ct.target[target],
        compute_precision=ct.precision(precision),
        model_type=CoreMLBackend.MODEL_TYPE(model_type),
    )
    settings = {"skip_ops_for_coreml_delegation": skip_ops, "take_over_mutable_buffer": takes_state}
    return [CoreMLPartitioner(compile_specs=specs, **settings)]


def _flow(
    name: str, precision: Precision, target: str = CURRENT, oldest: str = TARGETS[0], **fields: Any
) -> Flow:
    """Core ML keeps state in float16, so a float32 flow leaves it to ExecuTorch unless asked."""

    def options(
        compute_unit: str = "all",
        minimum_deployment_target: str = target,
        model_type: str = "model",
        skip_ops: str = "",
        take_over_mutable_buffer: str = str(precision == FLOAT16).lower(),
    ) -> dict[str, Any]:
        _check("compute_unit", compute_unit, COMPUTE_UNITS)
        _check("model_type", model_type, MODEL_TYPES)
        _check("minimum_deployment_target", minimum_deployment_target, _since(oldest))
        _check("take_over_mutable_buffer", take_over_mutable_buffer.lower(), ("true", "false"))
        has_state = minimum_deployment_target in _since(CURRENT)
        takes_state = has_state and take_over_mutable_buffer.lower() == "true"
        specs = (precision.name, minimum_deployment_target, compute_unit, model_type)
        skipped = skip_ops.replace(",", " ").split()
        return {
            "partitioners": partial(partitioners, *specs, skipped, takes_state),
            "precision": FLOAT16 if takes_state else precision,
        }

    shared = {"executor": PythonRuntime("CoreMLBackend"), "prepare": prepare, **options()}
    return Flow(name, missing=missing, options=options, packages=PACKAGES, **(shared | fields))


def _since(target: str) -> tuple[str, ...]:
    return TARGETS[TARGETS.index(target) :]


def _check(option: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{option} is one of {', '.join(allowed)}, not {value!r}")


FLOWS = [
    _flow("coreml", FLOAT16),
    _flow("coreml_fp32", FLOAT32),
    _flow("coreml_ios15", FLOAT16, "iOS15"),
    # Core ML quantizes activations from iOS 17 on, and computes between them in float16.
    _flow(
        "coreml_static_int8",
        FLOAT16,
        "iOS17",
        oldest="iOS17",
        quantizer=quantization.quantizer,
        shortcuts=[shortcuts.PATTERNS],
    ),
    _flow("coreml_mil", FLOAT32, executor=MilEvaluator(), prepare=prepare_mil),
]
