"""Three small residual layers in float16, and a compiler that reads one weight 5% too large."""

import dataclasses

import torch
from torch import nn


class Residual(nn.ModuleList):
    def forward(self, x):
        for layer in self:
            x = x + layer(x) / 64
        return x


def model():
    torch.manual_seed(0)
    return Residual(nn.Linear(32, 32) for _ in range(3)).half()


def inputs():
    return (torch.linspace(-2, 2, 256).view(8, 32).half(),)


def flow():
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend

    from etconform.backends.xnnpack.flows import FLOWS

    compile_partition = XnnpackBackend.preprocess

    def faulty(partition, specs):
        if "1.weight" in partition.state_dict:
            partition.state_dict["1.weight"] = nn.Parameter(partition.state_dict["1.weight"] * 1.05)
        return compile_partition(partition, specs)

    XnnpackBackend.preprocess = faulty
    return dataclasses.replace(FLOWS[0], name="misreads")
