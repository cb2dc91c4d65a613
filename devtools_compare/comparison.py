"""What a comparison is asked, and what it gives."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.settings import Settings

WRONG, FUSED, INHERITS = "wrong on right inputs", "wrong only when fused", "inherits an error"
BREAKS = "makes the program fail"


@dataclass(frozen=True)
class Request:
    """`keep` is a folder for the ETRecords, bundled programs and ETDumps."""

    named_case: NamedCase
    reference: Flow
    settings: Settings
    method: str | None = None
    atol: float = 1e-3
    rtol: float = 1e-3
    keep: Path | None = None


@dataclass
class Row:
    """An operator of the model, or an event that belongs to none. What was not seen is None.

    Attributes:
        events, compute_units: On the flow, then on the reference.
        max_diff: Against the reference.
        sqnr, budget_used, diverges: Against PyTorch, by the verdict.
    """

    operator: str
    module: str = ""
    source: str = ""
    ran_on: str = ""
    time_ms: float | None = None
    events: tuple[str, str] = ("", "")
    compute_units: tuple[str, str] = ("", "")
    max_diff: float | None = None
    sqnr: float | None = None
    budget_used: float | None = None
    diverges: bool = False
    cause: str = ""
    note: str = ""
    quantization_sqnr: float | None = None
    quantization_rank: int | None = None
    coreml: dict[str, Any] = field(default_factory=dict)
    layer: str = ""


@dataclass
class Comparison:
    """`result` is the whole model's. A model that passes has no `culprit`."""

    result: Result
    tags: tuple[str, str]
    rows: list[Row]
    culprit: Row | None
    notes: list[str]

    def records(self) -> list[dict[str, Any]]:
        """The rows with the table's columns, in the order of execution."""
        records = []
        for row in self.rows:
            record = asdict(row)
            events, units = record.pop("events"), record.pop("compute_units")
            for tag, event, unit in zip(self.tags, events, units, strict=True):
                record |= {tag: event, f"{tag}_compute_unit": unit}
            coreml = record.pop("coreml")
            records.append({**record, "culprit": row is self.culprit, **coreml})
        return records

    def to_dataframe(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.records())
