"""Twenty models, each with one planted cause of time, planned memory or size on XNNPACK.

The cause is in the submodule `planted`, or is a dynamic bound, and at least doubles its resource.
A model's clean twin has the same layers around it, but need not compute the same values.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from etconform.harness.case import Case

_CHANNELS, _WIDTH, _TOKENS, _WORDS = 32, 128, 64, 8000


@dataclass(frozen=True)
class Planted:
    """`build(True)` plants the cause, and `build(False)` gives the clean twin."""

    build: Callable[[bool], Case]
    resource: str
    flow: str = "xnnpack"
    culprit: str = "planted"


class _Layer(nn.Module):
    """A custom layer: a function of the input and of these buffers."""

    def __init__(self, function: Callable[..., Tensor], **buffers: Tensor) -> None:
        super().__init__()
        self.function, self.names = function, list(buffers)
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x, *(getattr(self, name) for name in self.names))


def _weight(rows: int, columns: int) -> Tensor:
    return torch.randn(rows, columns).div(columns**0.5)


def _chain(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers)).eval()


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return _chain(conv=conv, norm=nn.BatchNorm2d(outputs), act=nn.ReLU())


def _mlp() -> nn.Module:
    up, down = nn.Linear(_WIDTH, 256), nn.Linear(256, _WIDTH)
    return _chain(norm=nn.LayerNorm(_WIDTH), up=up, act=nn.ReLU(), down=down)


def _image_case(planted: nn.Module, channels: int = _CHANNELS) -> Case:
    """`planted` is given 32 channels of 32 by 32, and gives `channels`."""
    body = _chain(stage2=_conv(channels, 64, 2), stage3=_conv(64, 64), stage4=_conv(64, 96, 2))
    head = _chain(pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), scores=nn.Linear(96, 10))
    stem, stage1 = _conv(3, 16), _conv(16, _CHANNELS, 2)
    model = _chain(stem=stem, stage1=stage1, planted=planted, body=body, head=head)
    return Case(model, (torch.randn(1, 3, 64, 64),))


def _sequence_model(planted: nn.Module) -> nn.Sequential:
    """From 40 features a frame. `planted` is given `_WIDTH` of them, and gives as many."""
    stem, head = nn.Linear(40, _WIDTH), nn.Linear(_WIDTH, 32)
    return _chain(stem=stem, block1=_mlp(), planted=planted, block2=_mlp(), head=head)


def _sequence_case(planted: nn.Module, frames: int = _TOKENS) -> Case:
    return Case(_sequence_model(planted), (torch.randn(1, frames, 40),))


def _text_case(tokens: int, **layers: nn.Module) -> Case:
    return Case(_chain(**layers), (torch.randint(_WORDS, (1, tokens)),))


def _int8_table(weight: Tensor) -> nn.Module:
    """The quantizer leaves embeddings alone, so their authors must see to them."""
    scale = weight.abs().amax() / 127
    table = (weight / scale).round().to(torch.int8)
    return _Layer(lambda ids, t, s: functional.embedding(ids, t).float() * s, t=table, s=scale)


def _weight_norm_left_on(plant: bool) -> Case:
    # XNNPACK takes no convolution whose weight is computed.
    conv = nn.Conv2d(_CHANNELS, _CHANNELS, 1)
    return _image_case(nn.utils.parametrizations.weight_norm(conv) if plant else conv)


def _adapter_merged_on_each_call(plant: bool) -> Case:
    w, a, b = _weight(2048, _WIDTH), _weight(16, _WIDTH), _weight(2048, 16)
    each_call = _Layer(lambda x, w, a, b: functional.linear(x, w + 0.5 * (b @ a)), w=w, a=a, b=b)
    up = each_call if plant else _Layer(functional.linear, w=w + 0.5 * (b @ a))
    return _sequence_case(_chain(up=up, act=nn.ReLU(), down=nn.Linear(2048, _WIDTH)), frames=8)


def _pooling_counts_padding(plant: bool) -> Case:
    # XNNPACK takes an average only if it leaves the padding out, which is not the default.
    return _image_case(nn.AvgPool2d(5, 1, 2, count_include_pad=plant))


def _float64_constant(plant: bool) -> Case:
    # As a matrix from NumPy comes, with casts to silence the error about dtypes.
    basis = _weight(_WIDTH, _WIDTH).to(torch.float64 if plant else torch.float32)
    return _sequence_case(_Layer(lambda x, m: (x.to(m.dtype) @ m).float(), basis=basis), frames=192)


def _groups_forgotten(plant: bool) -> Case:
    up, down = nn.Conv2d(_CHANNELS, 128, 1), nn.Conv2d(128, _CHANNELS, 1)
    depthwise = nn.Conv2d(128, 128, 3, 1, 1, groups=1 if plant else 128)
    return _image_case(_chain(up=up, depthwise=depthwise, act=nn.ReLU6(), down=down))


def _scores_for_every_token(plant: bool) -> Case:
    def scores(x: Tensor, weight: Tensor) -> Tensor:
        return functional.linear(x, weight)[:, -1] if plant else functional.linear(x[:, -1], weight)

    head = _Layer(scores, weight=_weight(_WORDS, _WIDTH))
    model = _chain(stem=nn.Linear(40, _WIDTH), block1=_mlp(), block2=_mlp(), planted=head)
    return Case(model, (torch.randn(1, _TOKENS, 40),))


def _norm_through_other_layout(plant: bool) -> Case:
    # ConvNeXt's norm of channels is permuted there and back, around a portable kernel.
    there, back = _Layer(lambda x: x.permute(0, 2, 3, 1)), _Layer(lambda x: x.permute(0, 3, 1, 2))
    norm = _chain(there=there, norm=nn.LayerNorm(512), back=back) if plant else nn.BatchNorm2d(512)
    up, down = nn.Conv2d(_CHANNELS, 512, 1), nn.Conv2d(512, _CHANNELS, 1, groups=4)
    return _image_case(_chain(up=up, norm=norm, act=nn.ReLU(), down=down))


def _convolution_by_unfolding(plant: bool) -> Case:
    def unfolded(x: Tensor, weight: Tensor) -> Tensor:
        return (weight.flatten(1) @ functional.unfold(x, 2, stride=2)).view(1, -1, 16, 16)

    conv = nn.Conv2d(_CHANNELS, _CHANNELS, 2, 2, bias=False)
    return _image_case(_Layer(unfolded, weight=conv.weight.detach()) if plant else conv)


def _sort_for_a_maximum(plant: bool) -> Case:
    def gate(x: Tensor) -> Tensor:
        flat = x.flatten(2)
        peak = flat.topk(flat.shape[2]).values[..., :1] if plant else flat.amax(2, keepdim=True)
        return x * peak.sigmoid().unsqueeze(3)

    return _image_case(_Layer(gate))


def _generous_length(plant: bool) -> Case:
    frames = torch.export.Dim("frames", max=8192 if plant else 256)
    model = _sequence_model(_mlp())
    return Case(model, (torch.randn(1, 192, 40),), dynamic_shapes=({1: frames},))


def _distances_by_broadcast(plant: bool) -> Case:
    def assign(x: Tensor, codes: Tensor) -> Tensor:
        if plant:
            distances = (x.unsqueeze(2) - codes).square().sum(3)
        else:
            # The frame's own norm is the same for every code, so the softmax drops it.
            distances = codes.square().sum(1) - 2 * functional.linear(x, codes)
        return (-distances).softmax(2) @ codes

    return _sequence_case(_Layer(assign, codes=_weight(128, _WIDTH)))


def _oversized_cache(plant: bool) -> Case:
    def attend(x: Tensor, cache: Tensor) -> Tensor:
        cache[:, :_TOKENS] = x
        seen = cache[:, : 2 * _TOKENS]
        return x + (x @ seen.transpose(1, 2) / _WIDTH).softmax(2) @ seen

    return _sequence_case(_Layer(attend, cache=torch.zeros(1, 8192 if plant else 256, _WIDTH)))


def _lookup_by_one_hot(plant: bool) -> Case:
    def look_up(ids: Tensor, table: Tensor) -> Tensor:
        if plant:
            return (ids.unsqueeze(2) == torch.arange(_WORDS)).float() @ table
        return functional.embedding(ids, table)

    lookup = _Layer(look_up, table=torch.randn(_WORDS, 32))
    return _text_case(64, planted=lookup, up=nn.Linear(32, _WIDTH), block1=_mlp(), block2=_mlp())


def _upsampled_before_narrowing(plant: bool) -> Case:
    # The two commute. XNNPACK has no nearest mode, so the enlarged tensor is planned for.
    up, narrow = nn.Upsample(scale_factor=3), nn.Conv2d(_CHANNELS, 4, 1)
    layers = _chain(up=up, narrow=narrow) if plant else _chain(narrow=narrow, up=up)
    return _image_case(layers, channels=4)


def _tied_embedding(plant: bool) -> Case:
    # The head gets a copy in int8, and the embedding keeps the original.
    head, embedding = nn.Linear(_WIDTH, _WORDS, bias=False), nn.Embedding(_WORDS, _WIDTH)
    embedding.weight = head.weight
    lookup = embedding if plant else _int8_table(head.weight.detach())
    return _text_case(64, planted=lookup, block1=_mlp(), block2=_mlp(), head=head)


def _transposed_copy(plant: bool) -> Case:
    # A tied decoder. Written as a product, it is no linear layer to the quantizer.
    encoder, decoder = nn.Linear(4096, _WIDTH), nn.Linear(_WIDTH, 4096, bias=False)
    decoder.weight = nn.Parameter(encoder.weight.detach().t().contiguous())
    planted = _Layer(torch.matmul, weight=encoder.weight.detach()) if plant else decoder
    model = _chain(encoder=encoder, block1=_mlp(), block2=_mlp(), planted=planted)
    return Case(model, (torch.randn(1, _TOKENS, 4096),))


class _Pyramid(nn.Module):
    """One convolution for every level, as in a detector's head."""

    def __init__(self, norms: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(192, 192, 3, 1, 1, bias=False)
        self.norms = nn.ModuleList(nn.BatchNorm2d(192) for _ in range(norms))
        for parameter in self.norms.parameters():
            nn.init.uniform_(parameter, 0.5, 1.5)

    def forward(self, x: Tensor) -> Tensor:
        levels = []
        for level in range(4):
            x = functional.max_pool2d(x, 2)
            y = self.norms[level % len(self.norms)](self.conv(x)).relu()
            levels.append(y.mean((2, 3), keepdim=True))
        return torch.cat(levels, 2)


def _shared_convolution_folded(plant: bool) -> Case:
    # Each level's own norm is folded into a copy of the weight.
    body = _chain(stem=_conv(3, 16, 2), stage1=_conv(16, 32), stage2=_conv(32, 192, 2))
    model = _chain(body=body, planted=_Pyramid(4 if plant else 1), head=nn.Conv2d(192, 10, 1))
    return Case(model, (torch.randn(1, 3, 64, 64),))


class _Adapted(nn.Module):
    """A layer with a low-rank adapter for each of three tasks."""

    def __init__(self, merges: bool) -> None:
        super().__init__()
        self.base = nn.Linear(512, 1024, bias=False)
        self.tasks, self.merges = nn.ModuleList(), merges
        for _ in range(3):
            a, b, merged = (nn.Linear(*n, bias=False) for n in ((512, 8), (8, 1024), (512, 1024)))
            merged.weight = nn.Parameter(self.base.weight + b.weight @ a.weight)
            self.tasks.append(merged if merges else _chain(a=a, b=b))

    def forward(self, x: Tensor, task: int) -> Tensor:
        y: Tensor = self.tasks[task](x)
        return y if self.merges else y + self.base(x)


class _Tasks(nn.Module):
    def __init__(self, planted: _Adapted) -> None:
        super().__init__()
        self.body = _chain(stem=nn.Linear(40, _WIDTH), block=_mlp(), up=nn.Linear(_WIDTH, 512))
        self.planted = planted
        self.head = _chain(act=nn.ReLU(), scores=nn.Linear(1024, 16))

    def _run(self, x: Tensor, task: int) -> Tensor:
        scores: Tensor = self.head(self.planted(self.body(x).relu(), task))
        return scores

    def forward(self, x: Tensor) -> Tensor:
        return self._run(x, 0)

    def speaker(self, x: Tensor) -> Tensor:
        return self._run(x, 1)

    def language(self, x: Tensor) -> Tensor:
        return self._run(x, 2)


def _weight_for_each_method(plant: bool) -> Case:
    inputs = (torch.randn(1, _TOKENS, 40),)
    methods = {"speaker": inputs, "language": inputs}
    return Case(_Tasks(_Adapted(merges=plant)).eval(), inputs, methods=methods)


def _float_table_in_int8(plant: bool) -> Case:
    table = nn.Embedding(_WORDS, 96)
    lookup = table if plant else _int8_table(table.weight.detach())
    widen, head = nn.Linear(96, _WIDTH), nn.Linear(_WIDTH, 8)
    return _text_case(384, planted=lookup, widen=widen, block1=_mlp(), block2=_mlp(), head=head)


def _mask_for_longest_context(plant: bool) -> Case:
    def attend(x: Tensor, weight: Tensor, mask: Tensor) -> Tensor:
        query, key, value = functional.linear(x, weight).chunk(3, 2)
        scores = query @ key.transpose(1, 2) * _WIDTH**-0.5 + mask[:160, :160]
        output: Tensor = x + scores.softmax(2) @ value
        return output

    longest = 1024 if plant else 160
    mask = torch.full((longest, longest), -1e4).triu(1)
    return _sequence_case(_Layer(attend, weight=_weight(3 * _WIDTH, _WIDTH), mask=mask), 160)


_DYNAMIC, _STATIC = "xnnpack_dynamic_int8_per_channel", "xnnpack_static_int8_per_channel"

PLANTED: dict[str, Planted] = {
    "weight_norm_left_on": Planted(_weight_norm_left_on, "time"),
    "adapter_merged_on_each_call": Planted(_adapter_merged_on_each_call, "time"),
    "pooling_counts_padding": Planted(_pooling_counts_padding, "time"),
    "float64_constant": Planted(_float64_constant, "time"),
    "groups_forgotten": Planted(_groups_forgotten, "time"),
    "scores_for_every_token": Planted(_scores_for_every_token, "time"),
    "norm_through_other_layout": Planted(_norm_through_other_layout, "time"),
    "convolution_by_unfolding": Planted(_convolution_by_unfolding, "time"),
    "sort_for_a_maximum": Planted(_sort_for_a_maximum, "time"),
    "generous_length": Planted(_generous_length, "memory", culprit="bound"),
    "distances_by_broadcast": Planted(_distances_by_broadcast, "memory"),
    "oversized_cache": Planted(_oversized_cache, "memory"),
    "lookup_by_one_hot": Planted(_lookup_by_one_hot, "memory"),
    "upsampled_before_narrowing": Planted(_upsampled_before_narrowing, "memory"),
    "tied_embedding": Planted(_tied_embedding, "size", _DYNAMIC),
    "transposed_copy": Planted(_transposed_copy, "size", _DYNAMIC),
    "shared_convolution_folded": Planted(_shared_convolution_folded, "size"),
    "weight_for_each_method": Planted(_weight_for_each_method, "size"),
    "float_table_in_int8": Planted(_float_table_in_int8, "size", _STATIC),
    "mask_for_longest_context": Planted(_mask_for_longest_context, "size"),
}
