"""Fills the templates in page/, which escape all that they are given."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.reporting.report import printable

FOLDER = Path(__file__).with_name("page")
_MOST_TICKS = 8


@dataclass(frozen=True)
class Point:
    """Its `level` counts the chart's lines from the top, and may lie between two."""

    number: float
    level: float
    tip: str
    kind: str = ""
    link: str = ""
    radius: int = 3
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """What chart.html draws. `levels` label its lines from the top, and `limit` is dashed.

    `marks` label the numbers from 0, if those are not to be shown themselves.
    """

    up: str
    across: str
    levels: Sequence[str]
    points: Sequence[Point]
    limit: str = ""
    marks: Sequence[str] = ()

    @functools.cached_property
    def _last(self) -> int:
        return max([1, len(self.marks) - 1, *(int(point.number) for point in self.points)])

    @property
    def ticks(self) -> range:
        return range(0, self._last + 1, self._last // _MOST_TICKS + 1)

    def x(self, number: float) -> str:
        return f"{number / self._last:.2%}"

    def y(self, level: float) -> str:
        return f"{level / (len(self.levels) - 1):.2%}"


def render(template: str, **values: Any) -> str:
    return str(_environment().get_template(template).render(values))


@functools.cache
def _environment() -> Any:
    # Most commands write no page, and need not wait for this import.
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
