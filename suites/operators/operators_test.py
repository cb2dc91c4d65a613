import collections
import re

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import operators

CASES = operators.named_cases()

ESSENTIAL = """
    abs add sub mul div floor_divide neg pow square sqrt rsqrt exp log log2 log10 log1p
    ceil floor round trunc clamp
    relu leaky_relu prelu elu gelu glu silu sigmoid logsigmoid tanh hardsigmoid hardswish hardtanh
    threshold amax amin argmax argmin mean median
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
    max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
    adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d
    linear lstm embedding embedding_bag
    cat stack split slice select index_select index_put masked_fill expand permute transpose
    reshape view squeeze unsqueeze upsample_nearest2d upsample_bilinear2d
"""

# Core overloads that no case can reach, by pattern.
EXCLUDED = {
    r".*_backward\.default": "only training uses it",
    r"rand(n|perm)?\.default": "its result is random",
    r"atan2\.out": "export makes every operator functional",
    r"sym_(is_contiguous|numel|storage_offset|stride)\..*": "export rewrites it in terms of sizes",
}

# These reach an overload that eager never calls: it appears when the program is decomposed.
EXPORTED = [
    "operators/batch_norm",
    "operators/instance_norm",
    "operators/inplace_binary[op=copy_]",
    "operators/arange_to_size[shape=dynamic_rows]",
]


class Recorder(TorchDispatchMode):
    """Notes each overload that runs, and those that a composite one is made of."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen.add(func)
        with self:
            result = func.decompose(*args, **(kwargs or {}))
        return func(*args, **(kwargs or {})) if result is NotImplemented else result


def core_overloads():
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        if namespace == "aten":
            overload = getattr(getattr(torch.ops.aten, name), schema.overload_name or "default")
            if torch.Tag.core in overload.tags:
                yield overload


def reached_by(named_case):
    built = build(named_case, 0)
    example = built.input_sets[0].copy()
    if named_case.id in EXPORTED:
        shapes = built.dynamic_shapes(example)
        program = torch.export.export(built.module, example.args, dynamic_shapes=shapes)
        return {node.target for node in program.run_decompositions().graph.nodes}
    # Outside inference mode, autograd takes composite operators apart before a mode sees them.
    with torch.inference_mode(), Recorder() as recorder:
        built.module(*example.args, **example.kwargs)
    return recorder.seen


def test_ids_are_unique():
    counts = collections.Counter(named_case.id for named_case in CASES)
    assert [case_id for case_id, count in counts.items() if count > 1] == []


def test_ids_are_well_formed():
    param = r"[a-z_]+=[\w.+()-]+"
    pattern = re.compile(rf"operators/[a-z][a-z0-9_]*(\[{param}(,{param})*\])?")
    assert [named_case.id for named_case in CASES if not pattern.fullmatch(named_case.id)] == []


@pytest.mark.parametrize(
    ("tier", "fewest", "most"),
    [(Tier.SMOKE, 40, 40), (Tier.CORE, 200, 220), (Tier.FULL, 1500, 1900)],
)
def test_tier_sizes(tier, fewest, most):
    assert fewest <= sum(named_case.tier <= tier for named_case in CASES) <= most


def test_essential_operators_are_in_the_core_tier():
    core = {named_case.base_name for named_case in CASES if named_case.tier <= Tier.CORE}
    assert [name for name in ESSENTIAL.split() if f"operators/{name}" not in core] == []


def test_exclusions_name_real_overloads():
    names = [overload.__name__ for overload in core_overloads()]
    assert [p for p in EXCLUDED if not any(re.fullmatch(p, name) for name in names)] == []


def test_every_core_aten_overload_is_reached():
    reached = set().union(*map(reached_by, CASES))
    unreached = sorted(overload.__name__ for overload in set(core_overloads()) - reached)
    missing = [name for name in unreached if not any(re.fullmatch(p, name) for p in EXCLUDED)]
    assert not missing, f"no case reaches {', '.join(missing)}"
