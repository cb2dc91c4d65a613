"""Runs each case that XNNPACK's README gives for a fault in int8. A catalogue has the others."""

import re
from pathlib import Path

import pytest

BACKENDS = Path(__file__).absolute().parents[2] / "backends"
ROW = re.compile(r"^\|.*\| `((?:generated|operators|patterns)/[^`]+)` \|$", re.MULTILINE)


@pytest.mark.parametrize("part", [slice(2), slice(2, None)], ids=["first", "rest"])
def test_each_listed_fault_is_found(etconform, part):
    flow, blames = "xnnpack_static_int8_per_channel", {"backend", "quantizer"}
    text = (BACKENDS / "xnnpack/README.md").read_text()
    cases = ROW.findall(text.partition("## Faults in int8\n")[2].partition("\n## ")[0])[part]
    pattern = "|".join(f"^{re.escape(case)}$" for case in cases)
    suites = sorted({case.partition("/")[0] for case in cases})
    ran = etconform("run", *suites, "-l", flow, "-f", pattern, "-j1", "--results=r.jsonl")
    results = ran.results()
    assert cases and sorted(results) == sorted(cases)
    assert ran.status == 0, ran.output
    # Some faults show only on some processors, which the baseline allows.
    found = {c: r["blame"] for c, r in results.items() if " or " not in r["baseline"]}
    assert {case: blame for case, blame in found.items() if blame not in blames} == {}
