"""Weight normalization keeps its widest convolution out of the delegate."""

import torch
from torch import nn
from torch.nn.utils.parametrizations import weight_norm


def model():
    wide = weight_norm(nn.Conv1d(96, 96, 25, padding=12))
    return nn.Sequential(nn.Conv1d(20, 96, 1), nn.ReLU(), wide)


def inputs():
    return (torch.randn(1, 20, 100),)
