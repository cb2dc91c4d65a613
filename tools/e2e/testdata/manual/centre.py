"""Export keeps one side of the branch, and its program still takes a length of 1."""

import torch


class Centre(torch.nn.Linear):
    def forward(self, x):
        x = super().forward(x)
        if x.shape[1] > 1:
            x = x - x.mean(dim=1, keepdim=True)
        return x


def model():
    return Centre(8, 8)


def inputs():
    return (torch.randn(1, 6, 8),)


def dynamic_shapes():
    return ({1: torch.export.Dim("length", min=1, max=32)},)
