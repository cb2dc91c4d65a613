"""Writes each backend's catalogue into its README, as a table between two marks."""

import re
from pathlib import Path

from etconform.harness.faults import catalogue

_TABLE = re.compile(r"(?<=<!-- faults -->\n).*?(?=<!-- end of faults -->)", re.DOTALL)


def readme_of(backend: Path) -> str:
    """As it should be."""
    rows = ["| fault | is | workaround |", "|---|---|---|"]
    for path, fault in catalogue.by_file(backend / "faults").items():
        if not fault.fixed_in:
            rows.append(
                f"| [`{fault.name}`](faults/{path.name}) | {fault.summary} | {fault.advice} |"
            )
    text = (backend / "README.md").read_text(encoding="utf-8")
    return _TABLE.sub(lambda _: "\n".join(rows) + "\n", text)


if __name__ == "__main__":
    # Through Bazel's links, to the source tree.
    for backend in (Path(__file__).resolve().parents[1] / "backends").glob("*/faults"):
        (backend.parent / "README.md").write_text(readme_of(backend.parent), encoding="utf-8")
