"""Apple's MLX, lowered as ExecuTorch's own examples for it are."""

from collections.abc import Mapping
from typing import Any

from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow, Missing, lacks_in_executorch
from etconform.harness.verdict.precision import FLOAT32


def missing() -> Missing | None:
    if lacks_in_executorch("backends/mlx/serialization/_generated"):
        cure = "Use a Mac, or generate them as etconform's backends/mlx/README.md says"
        return Missing("this ExecuTorch lacks MLX's generated serializers", cure)
    return None


def lower(exported: Mapping[str, Any]) -> Any:
    from executorch.backends.mlx import MLXPartitioner
    from executorch.backends.mlx.passes import get_default_passes
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

    return to_edge_transform_and_lower(
        {name: method.program for name, method in exported.items()},
        transform_passes=get_default_passes(),
        partitioner=[MLXPartitioner()],
        compile_config=EdgeCompileConfig(_check_ir_validity=False, _skip_dim_order=True),
    )


FLOWS = [
    Flow(
        "mlx", lower=lower, precision=FLOAT32, executor=PythonRuntime("MLXBackend"), missing=missing
    )
]
