"""A backend from outside etconform's tree. XNNPACK, one operator at a time, stands in for yours."""

from typing import Any

from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow


def partitioners() -> list[Any]:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    return [XnnpackPartitioner(per_op_mode=True)]


FLOWS = [Flow("acme", partitioners, executor=PythonRuntime("XnnpackBackend"), backend="acme")]
