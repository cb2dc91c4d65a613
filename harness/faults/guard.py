"""A flow that avoids the known faults of its catalogues."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from etconform.harness.faults.choices import KnownFaults, QuantizingFaults
from etconform.harness.flow import Flow


def guarded(flow: Flow, extremes: bool = False) -> Flow:
    flow = flow.keeping_out(KnownFaults(tuple(flow.faults), extremes))
    if flow.quantizer:
        return replace(flow, quantizer=partial(_quantizer, flow.quantizer, tuple(flow.faults)))
    return flow


def _quantizer(quantizer: Callable[[], object], catalogues: tuple[Path, ...]) -> object:
    from etconform.harness.faults.kept_in_float import KeptInFloat

    return KeptInFloat(quantizer(), QuantizingFaults(catalogues))
