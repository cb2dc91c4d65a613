"""Plants a fault in one layer of a whole model."""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn


@functools.cache
def misread(weight: str, change: Callable[[Tensor], Tensor]) -> None:
    """From here on, this process's XNNPACK compiler takes that weight for something else."""
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend

    compile_partition = XnnpackBackend.preprocess

    def faulty(partition: Any, specs: Any) -> Any:
        if weight in partition.state_dict:
            partition.state_dict[weight] = nn.Parameter(change(partition.state_dict[weight]))
        return compile_partition(partition, specs)

    XnnpackBackend.preprocess = faulty
