"""Its mask adds the most negative float, beside which int8 loses every score."""

import torch


class Attention(torch.nn.Linear):
    def forward(self, x, is_padding):
        queries, keys = super().forward(x).chunk(2, dim=-1)
        scores = queries @ keys.mT + is_padding * torch.finfo(torch.float32).min
        return scores.softmax(dim=-1) @ x


def model():
    return Attention(16, 32)


def inputs():
    return 3 * torch.randn(1, 8, 16), (torch.arange(8) > 5).float()
