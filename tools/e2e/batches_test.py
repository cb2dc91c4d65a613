"""Cases that share a worker end as each would alone."""

from pathlib import Path

CASE = """
import os, torch
{first}
def model(): return lambda x: {body}
def inputs(): return (torch.linspace(-1, 1, 6),)
"""
ODD = {
    "case03": ("os.abort()", "x + 1"),
    # If the next cases saw these, their reference and their program would both change.
    "case10": ("torch.tanh = torch.sin", "torch.tanh(x)"),
    "case20": ("torch.set_default_dtype(torch.float64)", "x + 1"),
}


def test_a_case_cannot_reach_its_neighbours(etconform):
    names = [f"case{number:02}" for number in range(52)]
    for name in names:
        first, body = ODD.get(name, ("", "torch.tanh(x)"))
        Path(f"{name}.py").write_text(CASE.format(first=first, body=body))
    ran = etconform("check", *(f"{n}.py" for n in names), "-l", "portable", "--results=r.jsonl")
    results = ran.results()
    assert sorted(results) == names
    assert results.pop("case03")["result"] != "SUCCESS"
    assert {result["result"] for result in results.values()} == {"SUCCESS"}
    plain = {result["pte_sha256"] for name, result in results.items() if name not in ODD}
    assert len(plain) == 1 and results["case10"]["pte_sha256"] not in plain


def test_a_case_cannot_edit_a_backends_table_for_its_neighbours(etconform):
    edit = (
        "from executorch.backends.xnnpack.partition import config as c; c.ALL_PARTITIONER_CONFIGS"
    )
    Path("a.py").write_text(CASE.format(first=f"{edit}.remove(c.TanhConfig)", body="x + x"))
    Path("b.py").write_text(CASE.format(first="", body="torch.tanh(x)"))
    ran = etconform("check", "a.py", "b.py", "-lxnnpack", "-j1", "--pack=2", "--results=r.jsonl")
    assert ran.results()["b"]["result"] == "SUCCESS", ran.output
