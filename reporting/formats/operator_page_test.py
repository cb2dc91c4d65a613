import math

import pytest

from etconform.devtools_compare.comparison import WRONG, Comparison, Row
from etconform.harness.result import Outcome
from etconform.reporting.formats import operator_page, operator_table

PATH = "/home/someone/" + "a_long_folder/" * 12 + "net.py:7"


@pytest.mark.parametrize("width", [390, 1280])
def test_the_compare_page(browser, result, tmp_path, width):
    figures = {"ran_on": "XnnpackBackend 0", "time_ms": 0.01234, "max_diff": 1.234e-5, "sqnr": 91.2}
    figures |= {"events": ("DELEGATE_CALL", "native_call_convolution.out")}
    rows = [
        Row("aten::conv2d", "encoder.layers.11.attention.output", PATH, budget_used=0, **figures),
        Row("aten::softmax", "3", budget_used=9e5, diverges=True, cause=WRONG, layer="Softmax"),
        Row("aten::log", budget_used=math.inf, diverges=True, **figures),
    ]  # fmt: skip
    failure = result(outcome=Outcome.OUTPUT_MISMATCH_FAIL)
    records = Comparison(failure, ("xnnpack", "portable"), rows, rows[1], []).records()
    remarks = list(operator_table.conclusions(records, failure))
    operator_page.write("net.py: xnnpack against portable", remarks, records, tmp_path / "p.html")
    page = browser.open(tmp_path / "p.html", width)
    page.one("summary").click()
    page.photograph(f"compare-{width}")
    assert page.texts("h1 + p") == [
        f"First culprit: #1 aten::softmax in layer 3 (Softmax): {WRONG}."
    ]
    assert "net.py:7" in page.texts("#row0")[0] and "a_long_folder" not in page.texts("main")[0]
    assert len(page.texts("#legend .tag")) == 3
    exact, large, infinite = (circle.rect["y"] for circle in page.all("circle"))
    assert exact > large > infinite + 20
    assert (page.unreadable(), page.serious_barriers()) == ([], [])
