"""The other ways in which apps quantize and lower for XNNPACK. Flow options choose them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from etconform.harness.errors import UsageError

Partitioners = Callable[[], Sequence[Any]]
PRECISIONS = {"float": "FP32", "static": "STATIC_QUANT", "dynamic": "DYNAMIC_QUANT"}


def in_turn(precisions: Sequence[str], **settings: Any) -> list[Any]:
    """A partitioner for each precision, as `export_llm` has."""
    from executorch.backends.xnnpack.partition.config.xnnpack_config import ConfigPrecisionType
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    kinds = (ConfigPrecisionType[name] for name in precisions)
    return [XnnpackPartitioner(config_precisions=kind, **settings) for kind in kinds]


def with_passes(partitioners: Partitioners, exported: Mapping[str, Any]) -> Any:
    """With the passes and the settings that the backend offers."""
    from executorch.backends.xnnpack.utils import configs
    from executorch.exir import to_edge_transform_and_lower

    return to_edge_transform_and_lower(
        {name: method.program for name, method in exported.items()},
        transform_passes=configs.get_transform_passes(),
        partitioner=list(partitioners()),
        compile_config=configs.get_xnnpack_edge_compile_config(),
    )


def in_two_steps(partitioners: Partitioners, exported: Mapping[str, Any]) -> Any:
    """`to_edge` decomposes the layers first, so the backend must put them together again."""
    from executorch.backends.xnnpack.utils import configs
    from executorch.exir import to_edge

    programs = {name: method.program for name, method in exported.items()}
    edge = to_edge(programs, compile_config=configs.get_xnnpack_edge_compile_config())
    for partitioner in partitioners():
        edge = edge.to_backend(partitioner)
    return edge


LOWERINGS = {"usual": None, "passes": with_passes, "to_backend": in_two_steps}


def partial_quantizer(
    modules: Sequence[str], module_types: Sequence[str], operators: Sequence[str], **scheme: Any
) -> Any:
    """It leaves all the rest in float."""
    import torch
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer

    config = xnnpack_quantizer.get_symmetric_quantization_config(**scheme)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    for name in modules:
        quantizer.set_module_name(name, config)
    for name in module_types:
        if not isinstance(kind := getattr(torch.nn, name, None), type):
            raise UsageError(f"module_types: torch.nn has no class {name!r}")
        quantizer.set_module_type(kind, config)
    known = {op for pattern in quantizer.SUPPORTED_PATTERNS for op in pattern.op_overloads}
    for name in operators:
        if not (overloads := [op for op in known if op.__name__.partition(".")[0] == name]):
            raise UsageError(f"operators: the quantizer has no pattern for {name!r}")
        for overload in sorted(overloads, key=str):
            quantizer.set_operator_type(overload, config)
    return quantizer


def through_qat(quantizer: Callable[[], Any], module: Any, calibrate: Callable[[Any], None]) -> Any:
    """Prepares for quantization-aware training, and converts. Only the observers learn."""
    from torchao.quantization import pt2e
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_qat_pt2e

    prepared = prepare_qat_pt2e(module, quantizer())
    calibrate(prepared)
    return pt2e.move_exported_model_to_eval(convert_pt2e(prepared))
