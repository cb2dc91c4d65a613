"""The page, in Firefox. Screenshots go to the test's undeclared outputs."""

import os

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from etconform.harness.result import GateStatus, ModelStats, Outcome, OutputStats
from etconform.reporting.formats import html_report
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run
from etconform.tools.benchmarks.browser import firefox

WRONG = Outcome.OUTPUT_MISMATCH_FAIL
HOSTILE = "</script><img src=x onerror='document.title=1'><!-- {data} &amp;"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        return [" ".join(text.split()) for text in self.driver.execute_script(script, selector)]

    def tab(self, name):
        self.all("nav button")[self.texts("nav button").index(name)].click()
        if folder := os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR"):
            self.driver.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture(scope="module")
def driver():
    with firefox() as driver:
        yield driver


@pytest.fixture
def show(driver, tmp_path):
    def show(results, gap=None):
        merged = merging.merge([Run("r.jsonl", {"seed": 0}, results, gap)])
        (tmp_path / "r.html").write_text(html_report.render(merged), encoding="utf-8")
        driver.get((tmp_path / "r.html").as_uri())
        return Page(driver)

    return show


@pytest.fixture
def page(show, result):
    def judged(used):
        return {"outputs": [OutputStats(budget_used=used)], "times": {"lower": 0.2}}

    return show(
        [
            result("add", **judged(0.1), model=ModelStats(latency=0.004)),
            result(
                "add", WRONG, {"dtype": "float16"}, **judged(float("inf")),
                error="got 3, expected 4", signature="wrong values", rerun="etconform run -f add",
                standing=GateStatus.NEW_FAILURE,
            ),
            result("add", Outcome.LOWERED_ONLY, flow="coreml", rerun="etconform run -l coreml"),
            result("exp", Outcome.SUCCESS_UNDELEGATED, executor="cpp"),
        ],
        gap="it has 4 of its 5 results",
    )  # fmt: skip


def test_scoreboard_and_matrix(page):
    assert page.texts(".gap") == ["r.jsonl was cut short: it has 4 of its 5 results."]
    assert page.texts("#scoreboard tbody tr") == [
        "coreml 1 0 0 1 0 0 0 0 0 0",
        "xnnpack on cpp 3 1 1 0 0 0 0 1 0 1",
    ]
    assert page.texts("#view tbody tr") == [
        "operators/add only lowered wrong 1 of 2",
        "operators/exp not tried not delegated",
    ]
    page.one("#split").click()
    assert page.texts("#view tbody tr")[:2] == [
        "operators/add default only lowered right",
        "operators/add float16 not tried wrong",
    ]


def test_a_cell_opens_to_the_error_and_the_command(page):
    page.all("#view td.opens")[1].click()
    assert page.texts("#count") == ["2 of 4, in operators/add"]
    page.all("#view summary")[1].click()
    assert {"got 3, expected 4", "etconform run -f add"} <= set(page.texts("#view pre"))


def test_search_and_filters(page):
    page.tab("Results")
    page.one("#search").send_keys("EXPECTED 4")
    assert page.texts("#view code") == ["operators/add[dtype=float16]"]
    page.one("#clear").click()
    Select(page.one("#kind")).select_by_value("only lowered")
    page.one("#view summary").click()
    assert page.texts("#view .command") == ["etconform run -l coreml"]


def test_the_other_views(page):
    page.tab("Findings")
    assert page.texts("#view code") == ["wrong values"]
    page.tab("Support")
    assert page.texts("#view tbody tr")[0] == "operators/add xnnpack wrong when dtype is float16 1"
    page.tab("Models")
    assert page.texts("#view tbody tr") == ["operators/add xnnpack SUCCESS 0.2 4.0"]
    page.tab("Plots")
    right, wrong, limit = (page.one(f"svg .{kind}").rect for kind in ("right", "wrong", "limit"))
    assert right["x"] < limit["x"] < wrong["x"]


def test_users_text_stays_text(show, result):
    page = show([result(HOSTILE, Outcome.CRASH, flow=HOSTILE, error=f"{HOSTILE}\0\udcff")])
    page.tab("Results")
    page.one("#view summary").click()
    assert page.texts("#view code") == [f"operators/{HOSTILE}"]
    assert page.texts("#view pre")[0] == f"{HOSTILE}\\x00\\udcff"
    assert (page.all("img"), page.driver.title) == ([], "etconform report")


def test_only_a_page_of_100_000_results_is_drawn(show, result):
    page = show([result(f"op{n % 500}", params={"sample": str(n)}) for n in range(100_000)])
    page.tab("Results")
    assert len(page.all("#view details")) == 100
    page.one("#view .more").click()
    assert len(page.all("#view details")) == 200
    page.one("#search").send_keys("=99999]")
    assert page.texts("#count") == ["1 of 100,000"]
