"""Max, average and adaptive pooling, in one to three dimensions."""

from typing import Any

from torch.nn import functional as F

from etconform.harness.authoring.families import Decorator, Family, cases, pairs, varied
from etconform.harness.authoring.tensors import Shape, tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.operators.common import DYNAMIC_IMAGE, Ints, Operator

LINE = (2, 3, 12)
PLANE = (2, 3, 8, 10)
VOLUME = (2, 3, 4, 6, 8)


def pool(op: Operator, batched: Shape, *sweeps: Decorator) -> Family:
    @cases(shape=[batched[1:]])
    def family(
        shape: Shape = batched,
        kernel: Ints = 3,
        stride: Ints | None = None,
        padding: Ints | None = None,
        dilation: Ints | None = None,
        ceil_mode: bool | None = None,
        count_include_pad: bool | None = None,
        divisor_override: int | None = None,
        return_indices: bool | None = None,
    ) -> Case:
        options = _given(
            stride=stride,
            padding=padding,
            dilation=dilation,
            ceil_mode=ceil_mode,
            count_include_pad=count_include_pad,
            divisor_override=divisor_override,
            return_indices=return_indices,
        )
        return Case(lambda x: op(x, kernel, **options), [tensor(shape)])

    for sweep in sweeps:
        family = sweep(family)
    return family


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


max_pool1d = pool(
    F.max_pool1d,
    LINE,
    varied(tier=Tier.CORE),
    pairs(stride=[2], padding=[1], ceil_mode=[True]),
    cases(dilation=[2]),
    cases(return_indices=[True]),
)

max_pool2d = pool(
    F.max_pool2d,
    PLANE,
    varied(tier=Tier.SMOKE),
    cases(kernel=[2], tier=Tier.CORE),
    cases(stride=[2], padding=[1], tier=Tier.CORE),
    cases(ceil_mode=[True], tier=Tier.CORE),
    cases(return_indices=[True], tier=Tier.CORE),
    pairs(stride=[(2, 1)], padding=[(0, 1)], dilation=[(1, 2)], ceil_mode=[True]),
    cases(stride=[2], padding=[1], ceil_mode=[True]),
    cases(stride=[2], padding=[1], return_indices=[True]),
    cases(kernel=[1, (2, 3), (8, 10)]),
    cases(kernel=[2], stride=[3]),
    cases(kernel=[2], shape=DYNAMIC_IMAGE),
    cases(shape=[(1, 17, 5, 7)]),
)

max_pool3d = pool(
    F.max_pool3d,
    VOLUME,
    varied(tier=Tier.CORE, without=["bfloat16", "float64"]),
    cases(stride=[(1, 2, 3)], padding=[1], ceil_mode=[True]),
    cases(kernel=[2], dilation=[2], return_indices=[True]),
)

avg_pool1d = pool(
    F.avg_pool1d,
    LINE,
    varied(tier=Tier.CORE),
    cases(stride=[2], padding=[1], ceil_mode=[False, True], count_include_pad=[False, True]),
)

avg_pool2d = pool(
    F.avg_pool2d,
    PLANE,
    varied(tier=Tier.SMOKE),
    cases(count_include_pad=[False], tier=Tier.CORE),
    cases(stride=[2], padding=[1], tier=Tier.CORE),
    cases(stride=[2], padding=[1], ceil_mode=[True], tier=Tier.CORE),
    cases(divisor_override=[5], tier=Tier.CORE),
    pairs(
        stride=[(2, 1)],
        padding=[(0, 1)],
        ceil_mode=[True],
        count_include_pad=[False],
        divisor_override=[5],
    ),
    cases(stride=[2], padding=[1], ceil_mode=[False, True], count_include_pad=[False]),
    # Some backends delegate only pools that leave the padding out, so those are varied too.
    cases(count_include_pad=[False], kernel=[1, (2, 3), (8, 10)]),
    cases(count_include_pad=[False], shape=[PLANE[1:], (1, 17, 5, 7)]),
    cases(count_include_pad=[False], kernel=[2], shape=DYNAMIC_IMAGE),
    cases(count_include_pad=[False], layout=["channels_last"]),
)

avg_pool3d = pool(
    F.avg_pool3d,
    VOLUME,
    varied(tier=Tier.CORE, without=["float16", "bfloat16"]),
    cases(stride=[2], padding=[1], ceil_mode=[True], count_include_pad=[False, True]),
    cases(divisor_override=[5]),
)


def adaptive(op: Operator, batched: Shape, *sweeps: Decorator) -> Family:
    """The sizes are: one that divides the input, one, and one that gives uneven windows."""

    @cases(size=[1], tier=Tier.CORE)
    @cases(size=[5])
    def family(shape: Shape = batched, size: int | tuple[int | None, ...] = 2) -> Case:
        return Case(lambda x: op(x, size), [tensor(shape)])

    for sweep in sweeps:
        family = sweep(family)
    return family


adaptive_avg_pool1d = adaptive(
    F.adaptive_avg_pool1d, LINE, varied(tier=Tier.CORE, without=["dtype"])
)
adaptive_avg_pool2d = adaptive(
    F.adaptive_avg_pool2d,
    PLANE,
    varied(tier=Tier.SMOKE),
    cases(size=[(None, 3), (11, 13)]),
    cases(shape=[PLANE[1:]]),
    cases(size=[1], shape=DYNAMIC_IMAGE),
)
adaptive_avg_pool3d = adaptive(F.adaptive_avg_pool3d, VOLUME, cases(tier=Tier.CORE))
adaptive_max_pool1d = adaptive(F.adaptive_max_pool1d, LINE, cases(tier=Tier.CORE))
adaptive_max_pool2d = adaptive(F.adaptive_max_pool2d, PLANE, varied(tier=Tier.CORE))
adaptive_max_pool3d = adaptive(F.adaptive_max_pool3d, VOLUME, cases(tier=Tier.CORE))
