"""A stored run, whichever format it came in."""

import re
from dataclasses import dataclass, field
from typing import Any

from etconform.harness.result import Result


class Unreadable(Exception):
    """The file holds no results, or damaged ones. The message names the place."""


def rough_signature(error: str) -> str:
    """For a result that came with none."""
    return re.sub(r"\d[\d.e+-]*", "N", error.partition("\n")[0])[:160]


@dataclass
class Run:
    """`header` is the first line of a results file. `gap` says why results are missing, if so."""

    source: str
    header: dict[str, Any] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    gap: str | None = None
    note: str = ""

    @property
    def environment(self) -> dict[str, str]:
        """What two runs of one flow must share for their results to count as one run's."""
        header = self.header
        if not header:
            return {"source": "CSV"}
        options = {**header.get("flow_options", {}), **header.get("limits", {})}
        return {
            "executorch": f"executorch {header.get('versions', {}).get('executorch')}",
            "platform": str(header.get("platform")),
            "seed": f"seed {header['seed']}" if "seed" in header else "",
            "executor": header.get("executor") or "",
            "memory_check": "memory check" if header.get("memory_check") else "",
            "guard": f"guard {header['guard']}" if header.get("guard") else "",
            "options": " ".join(f"{key}={value}" for key, value in sorted(options.items())),
        }
