import functools

import pytest
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.pipeline.path import run_case
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings

FLOAT, DYNAMIC, STATIC = FLOWS[:3]


def mlp():
    return Case(nn.Sequential(nn.Linear(8, 6), nn.ReLU(), nn.Linear(6, 4)), [tensor((3, 8))])


@functools.cache
def result(name, **options):
    flow = next(flow for flow in FLOWS if flow.name == name).with_options(options)
    host.set_up(flow, Settings())
    return run_case(NamedCase("mlp", mlp), flow, Settings())


@pytest.mark.parametrize(
    "flow, options",
    [
        (FLOAT, {"lowering": "to_backend"}),
        (FLOAT, {"packed_weights": "false"}),
        (STATIC, {"modules": "0"}),
        (STATIC, {"qat": "true"}),
        (DYNAMIC, {"precisions": "dynamic"}),
    ],
)
def test_an_option_gives_another_program_that_is_right(flow, options):
    usual, other = result(flow.name), result(flow.name, **options)
    assert other.result.passed and other.partitions, other.error
    assert (other.pte_sha256, other.delegated_ops) != (usual.pte_sha256, usual.delegated_ops)


@pytest.mark.parametrize(
    "flow, options, message",
    [
        (FLOAT, {"precisions": "float+half"}, "float, static or dynamic, not 'half'"),
        (STATIC, {"module_types": "Dense"}, "no class 'Dense'"),
        (STATIC, {"operators": "tanh"}, "no pattern for 'tanh'"),
    ],
)
def test_wrong_use(flow, options, message):
    with pytest.raises(UsageError, match=message):
        flow.with_options(options).prepare()
