"""A flow's `export`, in the place of the stages from `export` to `serialize`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from etconform.harness.failure import Failure
from etconform.harness.faults import masking
from etconform.harness.flow import Flow
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.stages import export, given_model, own_export
from etconform.harness.stages.build import BuiltCase, Origin
from etconform.harness.stages.export import Exported
from etconform.harness.tracker import Tracker

UNSEEN = (
    "The graph that export() lowered was out of sight, so the program was held to the model as it "
    "was given. If export() quantizes, let model() give the quantized model, or lower it in this "
    "process."
)


@dataclass(frozen=True)
class Made:
    """`exported` are the graphs that it lowered with `partitioners`, if they were seen."""

    edge: Any
    exported: Mapping[str, Exported] = field(default_factory=dict)
    partitioners: Sequence[Any] | None = None
    quantizes: bool = False


def run(built: BuiltCase, flow: Flow, tracker: Tracker) -> Made:
    assert flow.export
    with tracker.stage(Stage.LOWER), masking.applied(flow.keep_out):
        edge, source = own_export.run(flow.export, built.module, built.examples[built.main_method])
    if not source.programs:
        return Made(edge)
    exported = {}
    for name, example in built.examples.items():
        if name not in source.programs:
            raise _misfit(f"the case calls {name}, and export() made no such method")
        module = source.quantized.get(name, built.module)
        exported[name] = Exported(source.programs[name], module, example, None)
    for call in built.input_sets:
        if call.origin == Origin.GIVEN and (reason := exported[call.method].why_refuses(call)):
            raise _misfit(f'export() made a program that cannot take "{call.name}"\n{reason}')
    quantizes = bool(source.quantized)
    if quantizes and built.is_quantized:
        with tracker.stage(Stage.EXPORT):
            quantizes = _quantizing(exported) > _quantizing(export.export(built))
    return Made(edge, exported, source.partitioners, quantizes)


def _quantizing(exported: dict[str, Exported]) -> int:
    return sum(given_model.quantizing_operators(m.program.graph_module) for m in exported.values())


def _misfit(message: str) -> Failure:
    mark = "the program does not take the case's calls"
    return Failure(Outcome.LOWER_FAIL, Stage.LOWER, Blame.PIPELINE, message, mark)
