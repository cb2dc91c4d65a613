"""Faults in one layer of a network, as edits to the partition that XNNPACK is about to compile."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.fx import Node

_LAYERS = {"convolution", "linear"}
_NORM = "_native_batch_norm_legit_no_training"
_QUANTIZING = {"quantize_per_tensor", "dequantize_per_tensor", "choose_qparams", "getitem"}
_ACTIVATIONS = {"relu", "hardtanh", "leaky_relu", "hardswish", "gelu", "sigmoid", "tanh"}
# SiLU arrives as a sigmoid and a product, and in float16 with casts around them.
_POINTWISE = _ACTIVATIONS | {"mul", "_to_dim_order_copy"}
_GAIN, _ZERO_POINT_STEPS = 1.05, 3


def _kind(node: Node) -> str:
    return getattr(node.target, "__name__", node.op).split(".")[-2:][0]


def _user(node: Node, *kinds: str) -> Node | None:
    return next((user for user in node.users if _kind(user) in kinds), None)


class Layer:
    """A convolution or a linear layer in a partition, with any batch norm that follows it."""

    def __init__(self, partition: Any, node: Any) -> None:
        self._partition, self._node = partition, node
        weight, bias = node.args[1], node.args[2] if len(node.args) > 2 else None
        self.quantized = _kind(weight) == "dequantize_per_channel"
        self._weight = weight.args[0] if self.quantized else weight
        self._scales = weight.args[1] if self.quantized else weight
        # Everything that is added to the sum of products.
        self._offsets = [bias] if bias else []
        self._result = node
        if norm := _user(node, _NORM):
            self._offsets += norm.args[2:4]
            [self._result] = norm.users

    def likeness(self, weight: Tensor) -> float:
        """Names do not outlast quantizing or a second export. The direction of each row does."""
        stored = self._read(self._weight)
        if stored.shape != weight.shape:
            return -1.0
        return float(F.cosine_similarity(stored.flatten(1).float(), weight.flatten(1)).mean())

    @property
    def has_bias(self) -> bool:
        return bool(self._offsets)

    @property
    def is_depthwise(self) -> bool:
        return self._read(self._weight).shape[1] == 1

    @property
    def output_step(self) -> float | None:
        """The scale of its result, where that is fixed and there is a bias to shift it with."""
        last = _user(self._result, "relu", "hardtanh") or self._result
        quantize = _user(last, "quantize_per_tensor")
        step = quantize.args[1] if quantize and self.has_bias else None
        return step if isinstance(step, float) else None

    @property
    def activation(self) -> tuple[Node, Node] | None:
        """The operand and the result of the activation that follows, in this partition."""
        operand = self._result
        if quantize := _user(operand, "quantize_per_tensor"):
            starts = list(quantize.users)
        else:
            starts = [operand]
        for operand in starts:
            nodes = [operand]
            for node in self._partition.graph.nodes:
                if _kind(node) in _POINTWISE and set(node.all_input_nodes) <= set(nodes):
                    nodes.append(node)
            if any(_kind(node) in _ACTIVATIONS for node in nodes):
                return operand, nodes[-1]
        return None

    @property
    def range_hides_activation(self) -> bool:
        """Whether a ReLU is quantized at once, to a range that clips just as it does."""
        clip = _user(self._result, "relu", "hardtanh")
        return bool(clip and self.output_step)

    @property
    def fused_with(self) -> "Layer | None":
        """The one layer that its result feeds, if nothing on the way there is also an output."""
        reached, waiting = set(), list(self._result.users)
        while waiting:
            node = waiting.pop()
            if _kind(node) in _QUANTIZING | _POINTWISE:
                waiting += node.users
            else:
                reached.add(node)
        if len(reached) == 1 and _kind(node := reached.pop()) in _LAYERS:
            return Layer(self._partition, node)
        return None

    def drop_bias(self) -> None:
        self._change(self._offsets, torch.zeros_like)

    def kill_channel(self) -> None:
        self._change([self._weight, *self._offsets], lambda values: _without_last(values, 0))

    def amplify(self) -> None:
        """In int8 this is a wrong scale."""
        self._change([self._scales, *self._offsets], lambda values: values * _GAIN)

    def drop_input_channel(self) -> None:
        self._change([self._weight], lambda weight: _without_last(weight, 1))

    def shift_zero_point(self) -> None:
        """The result's, or the weight's where the result has none.

        XNNPACK keeps one zero point for a tensor, so the error goes in with the constants.
        """
        steps = _ZERO_POINT_STEPS
        if step := self.output_step:
            self._change(self._offsets[-1:], lambda bias: bias + steps * step)
        else:
            self._change([self._weight], lambda weight: weight.clamp(max=127 - steps) + steps)

    def ignore_activation(self) -> None:
        """Leaves a clip that clips nothing, so that the partition keeps each of its outputs."""
        from executorch.exir.dialects._ops import ops

        assert self.activation
        operand, result = self.activation
        most = torch.finfo(torch.float16).max
        result.target, result.args = ops.edge.aten.hardtanh.default, (operand, -most, most)
        result.kwargs = {}
        self._partition.graph.eliminate_dead_code()
        self._partition.graph_module.recompile()

    def _place(self, node: Node) -> tuple[dict[str, Tensor], str]:
        specs = self._partition.graph_signature.input_specs
        [name] = [spec.target for spec in specs if spec.arg.name == node.name]
        stored = self._partition.state_dict
        return stored if name in stored else self._partition.constants, name

    def _read(self, node: Node) -> Tensor:
        stored, name = self._place(node)
        return stored[name].detach()

    def _change(self, constants: list[Node], change: Callable[[Tensor], Tensor]) -> None:
        for node in constants:
            stored, name = self._place(node)
            changed = change(self._read(node))
            is_parameter = isinstance(stored[name], nn.Parameter)
            stored[name] = nn.Parameter(changed, requires_grad=False) if is_parameter else changed


def _without_last(values: Tensor, dim: int) -> Tensor:
    return values.index_fill(dim, torch.tensor([values.shape[dim] - 1]), 0)


def layers(partition: Any) -> Iterator[Layer]:
    return (Layer(partition, node) for node in partition.graph.nodes if _kind(node) in _LAYERS)


@dataclass(frozen=True)
class LayerFault:
    plant: Callable[[Layer], None]
    applies: Callable[[Layer], object] = lambda layer: True


FAULTS = {
    "dropped_bias": LayerFault(Layer.drop_bias, lambda layer: layer.has_bias),
    "dead_channel": LayerFault(Layer.kill_channel),
    "gain": LayerFault(Layer.amplify),
    "dropped_input": LayerFault(Layer.drop_input_channel, lambda layer: not layer.is_depthwise),
    "zero_point": LayerFault(Layer.shift_zero_point, lambda layer: layer.quantized),
    "ignored_activation": LayerFault(
        Layer.ignore_activation, lambda layer: layer.activation and not layer.range_hides_activation
    ),
    "fused": LayerFault(Layer.amplify, lambda layer: layer.fused_with),
}
