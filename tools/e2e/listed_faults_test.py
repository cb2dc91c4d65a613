"""Runs each case that the READMEs of the two built-in backends give for a fault."""

import re
from pathlib import Path

import pytest

BACKENDS = Path(__file__).absolute().parents[2] / "backends"
ROW = re.compile(r"^\|.*\| `((?:generated|operators|patterns)/[^`]+)` \|$", re.MULTILINE)


@pytest.mark.parametrize(
    ("backend", "section", "flow", "blames"),
    [
        ("portable", "Faults", "portable", {"portable", "export"}),
        ("xnnpack", "Faults", "xnnpack", {"backend"}),
        ("xnnpack", "Faults in int8", "xnnpack_static_int8_per_channel", {"backend", "quantizer"}),
    ],
)
def test_each_listed_fault_is_found(etconform, backend, section, flow, blames):
    text = (BACKENDS / backend / "README.md").read_text()
    cases = ROW.findall(text.partition(f"## {section}\n")[2].partition("\n## ")[0])
    pattern = "|".join(f"^{re.escape(case)}$" for case in cases)
    suites = sorted({case.partition("/")[0] for case in cases})
    ran = etconform("run", *suites, "-l", flow, "-f", pattern, "-j1", "--results=r.jsonl")
    results = ran.results()
    assert cases and sorted(results) == sorted(cases)
    assert ran.status == 0, ran.output
    # Some faults show only on some processors, which the baseline allows.
    found = {c: r["blame"] for c, r in results.items() if " or " not in r["baseline"]}
    assert {case: blame for case, blame in found.items() if blame not in blames} == {}
