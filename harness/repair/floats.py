"""Finds the layers to keep in float, so that a quantized model reaches an SQNR and a quality."""

import copy
import functools
import math
import operator
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from etconform.harness.diagnose import search
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.errors import UsageError
from etconform.harness.faults.choices import Nodes
from etconform.harness.faults.kept_in_float import KeptInFloat
from etconform.harness.flow import Flow
from etconform.harness.graph import grids
from etconform.harness.graph.op import Op
from etconform.harness.repair import stock
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import quantize, reference
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.verdict import fidelity
from etconform.harness.verdict.quality import Answered, Quality

# In dB above the limit, for the inputs that the search does not see. It grows if they fall short.
_FIRST_MARGIN = 0.5
_MOST_CALLS = 8


@dataclass(frozen=True)
class InFloat:
    """The SQNRs are of the unseen inputs. `is_whole` says that no node is left to keep in float."""

    names: list[str]
    sqnr_before: float
    sqnr: float
    quantized_share_before: float
    quantized_share: float
    unseen: int
    is_whole: bool = False


def keeping(flow: Flow, names: Sequence[str]) -> Flow:
    if code := stock.float_code(flow, names):
        return stock.with_float_code(flow, code)
    return replace(flow, quantizer=functools.partial(_quantizer, flow.quantizer, tuple(names)))


def _quantizer(make: Any, names: Sequence[str]) -> KeptInFloat:
    return KeptInFloat(make(), Nodes(tuple(names)))


class Search:
    """Every try quantizes anew, and runs the quantized graph in eager."""

    def __init__(
        self, model: Model, flow: Flow, quality: Quality, seconds: float, on_try: Callable[[], None]
    ) -> None:
        self._model, self._flow, self._quality, self._on_try = model, flow, quality, on_try
        self._deadline = time.monotonic() + seconds
        calls = [call for call in model.built.input_sets if call.origin != Origin.EXTREME]
        half = (len(calls) + 1) // 2
        if model.built.calibration:
            given = enumerate(model.built.calibration[:_MOST_CALLS])
            self._seen = [replace(call, name=f"{call.name}[{number}]") for number, call in given]
            self._calls, half = calls, 0
        else:
            self._seen, self._calls = calls[: min(half, _MOST_CALLS)], calls
        self._unseen = {call.name for call in calls[half:]}
        if quality.has_limits and not self._unseen:
            self._unseen = {call.name for call in calls}
        if not self._unseen:
            raise UsageError(
                "keeping layers in float needs two input sets or more, since some are held out "
                "to check the result. Give more_inputs(), calibration_inputs(), or several files "
                "after --inputs"
            )
        floats = {name: method.graph_module() for name, method in model.exported.items()}
        self._eager = self._answers(floats, self._seen)
        nodes = [n for m in floats.values() for n in m.graph.nodes if n.op == "call_function"]
        self._nodes = dict.fromkeys(node.name for node in nodes)
        self._heavy = {
            node.name for node in nodes if any(o.is_weight and o.rank > 1 for o in Op(node).inputs)
        }
        self._tries: dict[frozenset[str], tuple[float, bool]] = {}

    def reaching(self, limit: float) -> Diagnosis[InFloat]:
        """The quality too must hold. While the unseen inputs fall short, it aims higher."""
        before, share = self._judged([])
        found = InFloat([], before, before, share, share, len(self._unseen))
        if before >= limit and self._reaches([], limit):
            return found
        everything, margin = list(self._nodes), _FIRST_MARGIN
        best, aim = self._sqnr(everything), limit + margin
        while True:
            names = (yield from self._fewest(self._groups, aim)) if aim < best else everything
            sqnr, share = self._judged(names)
            found = replace(found, names=names, sqnr=sqnr, quantized_share=share)
            if sqnr >= limit or names is everything:
                return replace(found, is_whole=names is everything)
            margin *= 2
            aim = self._sqnr(names) + margin

    @functools.cached_property
    def _groups(self) -> list[list[str]]:
        """All of them leave the whole model in float, whatever the quantizer then turns to."""
        noisy = self._noisiest_first()
        ranked = {name for group in noisy for name in group}
        return noisy + [[name] for name in self._nodes if name not in ranked]

    def _fewest(self, groups: list[list[str]], aim: float) -> Diagnosis[list[str]]:
        def joined(some: Sequence[list[str]]) -> list[str]:
            return list(dict.fromkeys(name for group in some for name in group))

        def suffice(fewer: list[str], _: str) -> bool:
            return time.monotonic() < self._deadline and self._reaches(fewer, aim)

        reach = search.plain(lambda some: self._reaches(joined(some), aim))
        names = joined(groups[: (yield from search.shortest_start(groups, reach))])
        # Layers with weights are the first to go back, since they are what costs in float.
        order = sorted(names, key=self._heavy.__contains__)[::-1]
        return (yield from search.pruned(names, search.plain(suffice), order))

    def _noisiest_first(self) -> list[list[str]]:
        """For each quantized tensor, the nodes that give and take it. Each is tried alone."""
        flow = replace(self._flow, quantize=functools.partial(_unfolded, self._flow))
        scored = []
        for name, module in self._converted(flow).items():
            calls = [call for call in self._seen if call.method == name][:1]
            for node in filter(_is_dequantizing, module.graph.nodes) if calls else ():
                self._on_try()
                alone = self._answers({name: _with_one_pair(module, node)}, calls)
                ends = [Op(node).input, *Op(node).users]
                names = [op.node.name for op in ends if op.node.name in self._nodes]
                scored.append((_least_sqnr(self._eager, alone), names))
        return [names for _, names in sorted(scored, key=lambda pair: pair[0])]

    def _sqnr(self, names: Sequence[str]) -> float:
        return self._tried(names)[0]

    def _reaches(self, names: Sequence[str], aim: float) -> bool:
        sqnr, is_good = self._tried(names)
        return sqnr >= aim and is_good

    def _tried(self, names: Sequence[str]) -> tuple[float, bool]:
        if (key := frozenset(names)) not in self._tries:
            modules = self._converted(keeping(self._flow, names))
            sqnr = _least_sqnr(self._eager, self._answers(modules, self._seen))
            is_good = not self._quality.has_limits or self._is_good(
                self._answers(modules, self._calls)
            )
            self._tries[key] = sqnr, is_good
        return self._tries[key]

    def _is_good(self, answers: Mapping[str, Any]) -> bool:
        """On all the calls. Other inputs would say little of which answer changes among these."""
        eager = self._model.eager
        calls = [Answered(c.name, c.method, answers[c.name], eager[c.name]) for c in self._calls]
        return self._quality.is_met_by(calls)

    def _judged(self, names: Sequence[str]) -> tuple[float, float]:
        """On the unseen inputs, and the share of the weights that are quantized."""
        modules = self._converted(keeping(self._flow, names))
        answers = self._answers(modules, self._calls)
        unseen = {name: given for name, given in answers.items() if name in self._unseen}
        weights = [
            operator.attrgetter(node.target)(module)
            for module in modules.values()
            for node in module.graph.find_nodes(op="get_attr")
        ]
        matrices = [w for w in weights if isinstance(w, torch.Tensor) and w.dim() > 1]
        count = sum(w.numel() for w in matrices if w.dtype in (torch.int8, torch.uint8))
        share = count / (sum(w.numel() for w in matrices) or 1)
        return _least_sqnr(self._model.eager, unseen), share

    def _converted(self, flow: Flow) -> Mapping[str, Any]:
        self._on_try()
        modules = quantize.converted(self._model.built, self._model.exported, flow)
        for name, module in modules.items():
            grids.mark(name, module.graph, flow.dynamic_grid)
        return modules

    def _answers(self, modules: Mapping[str, Any], calls: Sequence[InputSet]) -> Mapping[str, Any]:
        calls = [self._model.exported[call.method].in_layout(call) for call in calls]
        with reference.restoring(b for module in modules.values() for b in module.buffers()):
            return reference.expectations(
                {n: grids.applied(m) for n, m in modules.items()}, calls, None
            )


def _least_sqnr(eager: Mapping[str, Any], answers: Mapping[str, Any]) -> float:
    cost = fidelity.worst((name, eager[name], given) for name, given in answers.items())
    return cost.sqnr if cost else math.inf


def _unfolded(flow: Flow, module: Any, calibrate: Callable[[Any], None]) -> Any:
    """It keeps the float weights, so that their quantizing too can be left out."""
    assert flow.quantizer
    calibrate(prepared := prepare_pt2e(module, flow.quantizer()))
    return convert_pt2e(prepared, fold_quantize=False)


def _is_dequantizing(node: Node) -> bool:
    is_one = Op(node).name.startswith("dequantize_")
    return is_one and Op(node.all_input_nodes[0]).name.startswith("quantize_")


def _with_one_pair(module: GraphModule, dequantizing: Node) -> GraphModule:
    """A quantized graph in which every other tensor stays in float."""
    graph = copy.deepcopy(module.graph)
    for node in list(filter(_is_dequantizing, graph.nodes)):
        if node.name != dequantizing.name:
            quantizing = node.all_input_nodes[0]
            node.replace_all_uses_with(quantizing.all_input_nodes[0])
            graph.erase_node(node)
            if not quantizing.users:
                graph.erase_node(quantizing)
    return GraphModule(module, graph)
