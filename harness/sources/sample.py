"""Finds a flow's backends by lowering a sample, since a partitioner need not say which it has."""

import torch

from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.failure import Failure
from etconform.harness.faults.masking import delegate_of
from etconform.harness.flow import Flow
from etconform.harness.settings import Settings
from etconform.harness.sources import building, fresh, prepare
from etconform.harness.stages import lower
from etconform.harness.tracker import Tracker


class _Common(torch.nn.Module):
    """What a backend implements first."""

    def __init__(self) -> None:
        super().__init__()
        self.conv, self.linear = torch.nn.Conv2d(2, 2, 1), torch.nn.Linear(4, 4)

    def forward(self, x: torch.Tensor, y: torch.Tensor) -> list[torch.Tensor]:
        elementwise = [x + y, x - y, x * y, x / y, -x, x.relu(), x.sigmoid(), x.tanh(), x.sin()]
        return [*elementwise, x @ y, self.conv(x), self.linear(x)]


def backends_of(flow: Flow) -> list[str]:
    named = [delegate_of(one) for one in (flow.partitioners() if flow.partitioners else ())]
    if not flow.delegates or (named and all(named)):
        return list(filter(None, named))
    case = NamedCase("sample", lambda: Case(_Common(), [tensor((1, 2, 4, 4))] * 2))
    tracker = Tracker.aside()
    try:
        built = building.built(case, flow, Settings(), tracker)
        model = fresh.graphed(prepare.answered(built, flow, tracker, False), flow, tracker, False)
        return lower.delegation_of(prepare.edge_of(model, flow, tracker)).partitions
    except Failure:
        return []
