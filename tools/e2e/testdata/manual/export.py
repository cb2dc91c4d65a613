"""Writes the files that an app would ship."""

from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn

torch.manual_seed(0)
for name, width in (("net", 16), ("old", 256), ("new", 512)):
    model = nn.Sequential(nn.Linear(256, width), nn.Softplus(), nn.Linear(width, 256))
    program = torch.export.export(model, (torch.randn(64, 256),))
    torch.export.save(program, f"{name}.pt2")
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    Path(f"{name}.pte").write_bytes(edge.to_executorch().buffer)
