"""A summary that fits a pull request, or a CI job's page."""

import re
from collections.abc import Iterable, Iterator, Sequence

from etconform.reporting.analysis import disagreements, model_table, priorities, support
from etconform.reporting.analysis.findings import explanation, size
from etconform.reporting.analysis.summary import headline, scoreboard
from etconform.reporting.report import printable
from etconform.reporting.results.merging import Merged

# Eight sections of these sizes stay under the 65,536 characters of a comment on GitHub.
_SECTION_CHARACTERS, _CELL_CHARACTERS = 7_800, 240


def render(merged: Merged) -> str:
    results = merged.results
    unexpected = [r for r in results if r.unexpected]
    remarks = [f"**{_text(gap)}**" for gap in merged.gaps]
    remarks += map(_text, filter(None, [explanation(results), *merged.notes, *merged.origins()]))
    sections = [
        [f"## etconform: {_text(headline(merged))}"],
        list(_fitted((f"- {remark}" for remark in remarks), len(remarks))),
        _table(scoreboard(merged)),
    ]
    if unexpected:
        rows = [[str(r.standing), r.case, r.column, r.signature, r.rerun] for r in unexpected]
        titles = ["standing", "case", "flow", "signature", "rerun it"]
        sections += [["### Not as expected"], _table([titles, *rows])]
    folded = {
        "Findings": [
            ["failures", "harm", "fault or signature", "flows", "smallest case"],
            *map(_finding, priorities.headings(results)),
        ],
        "Measured support": [
            ["operator", "flow", "measured", "cases"],
            *([r.operator, r.flow, r.text, str(r.cases)] for r in support.rules(results)),
        ],
        "Processors or threads disagree": disagreements.rows(results),
        "Models": model_table.rows(results),
        "Language models": model_table.language_rows(results),
    }
    for title, table in folded.items():
        if table[1:]:
            opening = f"<details><summary>{title} ({len(table) - 1})</summary>"
            sections += [[opening], _table(table), ["</details>"]]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _finding(heading: priorities.Heading) -> list[str]:
    name = heading.name if heading.is_known else f"unexplained: {heading.name}"
    flows = ", ".join(sorted({result.column for result in heading.members}))
    return [
        str(len(heading.members)),
        heading.harm,
        name,
        flows,
        min(heading.members, key=size).case,
    ]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    lines = (f"| {' | '.join(map(_text, row))} |" for row in rows)
    return [next(lines), "|---" * len(rows[0]) + "|", *_fitted(lines, len(rows) - 1)]


def _fitted(lines: Iterable[str], count: int) -> Iterator[str]:
    room = _SECTION_CHARACTERS
    for number, line in enumerate(lines):
        room -= len(line.encode()) + 1
        if room < 0:
            yield f"\n... and {count - number} more, which `report --html` shows."
            return
        yield line


def _text(text: str) -> str:
    """No markup, link or mention is left in it."""
    line = " ".join(printable(text).split())
    if len(line) > _CELL_CHARACTERS:
        line = line[:_CELL_CHARACTERS] + "..."
    line = re.sub(r"[\\`*\[\]|~$]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])", r"\\\g<0>", line)
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # GitHub links these after it has unescaped them, so only an invisible element parts them.
    return re.sub(r"[@#](?=\w)|:(?=//)|\bwww(?=\.)", r"\g<0><!---->", line)
