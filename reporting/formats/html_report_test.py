"""The page, in Firefox. Screenshots go to the test's undeclared outputs."""

import math

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from etconform.harness import result as records
from etconform.harness.result import Blame, GateStatus, Outcome
from etconform.harness.stats import OutputStats
from etconform.reporting.formats import html_report
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run

WRONG, ALONE = Outcome.OUTPUT_MISMATCH_FAIL, Outcome.SUCCESS_UNDELEGATED
HOSTILE = "</script><img src=x onerror='document.title=1'><!-- {data} &amp;"
VIEWS = ["Changes", "Findings", "Support", "Matrix", "Results", "Plots", "Processors", "Models"]
RERUN = "etconform run operators -l xnnpack --tier=full -f '^operators/add\\[dtype=float16\\]$'"


@pytest.fixture
def show(browser, tmp_path):
    def show(results, width=1280):
        merged = merging.merge([Run("r.jsonl", {"seed": 0, "shard": [1, 2]}, results)])
        (tmp_path / "r.html").write_text(html_report.render(merged), encoding="utf-8")
        return browser.open(tmp_path / "r.html", width)

    return show


@pytest.fixture
def results(result):
    def judged(used, weak=False):
        return {"outputs": [OutputStats(budget_used=used, weak=weak)], "times": {"lower": 0.2}}

    def failing(name, outcome, params=None, on="normal", **fields):
        sets = {"normal": "SUCCESS", on: outcome.name}
        return result(name, outcome, params, blame=Blame.BACKEND, input_sets=sets, **fields)

    nan = {"on": "nan", "faults": ["exp_loses_nan"], "fault_notes": {"exp_loses_nan": "NaN is 0."}}
    language = records.LanguageStats(0.01, 0.2, 0.9, 11, 10, 1.1, [])
    return [
        result("add", **judged(0.1), model=records.ModelStats(latency=0.004), language=language),
        failing(
            "add", WRONG, {"dtype": "float16"}, **judged(math.inf), error="got 3, expected 4",
            signature="wrong values from add", rerun=RERUN, standing=GateStatus.NEW_FAILURE,
        ),
        result("add", flow="qnn", **judged(0)),
        result("add", Outcome.LOWERED_ONLY, processor="cortex-a76"),
        failing("avg_pool2d", WRONG, {"ceil_mode": "False"}, signature="wrong pool", **judged(9e5)),
        *(result("avg_pool2d", ALONE, {"ceil_mode": "True", "size": n}) for n in "1234567"),
        *(failing("exp", WRONG, {"n": n}, flow=flow, **nan)
          for n in "12" for flow in ("qnn", "xnnpack")),
        failing("sort", Outcome.CRASH, signature="SIGSEGV", log="in sort_kernel"),
        failing("topk", Outcome.LOWER_FAIL, signature="KeyError: " + "long_" * 40),
        result("unique", Outcome.SKIPPED),
        result("gru", **judged(0.5, weak=True)),
        result("mul"),
    ]  # fmt: skip


@pytest.fixture
def page(show, results):
    return show(results)


def visit(page, view, search="", kind=""):
    page.one("#clear").click()
    page.click("nav a", view)
    page.one("#search").send_keys(search)
    Select(page.one("#kind")).select_by_value(kind)
    return page.texts("#view tbody tr")


def test_it_leads_with_the_three_questions(page):
    assert page.texts(".gap") == ["Shard 2 of 2 is missing from the run of r.jsonl."]
    assert page.texts("#questions li") == [
        "What changed? 1 result not as expected. Some results are missing.",
        "What do I fix first? 4 failures are unexplained. 1 fault explains 4 failures.",
        "Is this operator safe for me? Look it up among 8 operators.",
    ]
    assert page.texts("#view h3") == ["new failure: 1 result"]


def test_no_filter_makes_the_matrix_lie(page):
    add = "operators/add right wrong 1 of 2 only lowered"
    assert visit(page, "Matrix", kind="right") == [add, "operators/mul not tried right not tried"]
    assert add in visit(page, "Matrix", kind="wrong") and add in visit(page, "Matrix", "right")
    assert visit(page, "Matrix", "add float16") == [
        "operators/add in float16 not tried wrong not tried"
    ]
    assert visit(page, "Matrix", "gru") == ["operators/gru not tried weak pass not tried"]
    assert not page.all("#view .right")
    visit(page, "Matrix", "operators/add")
    page.one("#split").click()
    assert page.texts("#view tbody tr")[1] == "operators/add unknown right right only lowered"


def test_support_answers_for_the_cases_that_were_asked_about(page):
    row, *_ = visit(page, "Support", "avg_pool2d ceil_mode=True")
    assert "xnnpack right, on the portable kernel 7 cases" in row and "wrong" not in row
    row, *_ = visit(page, "Support", "avg_pool2d")
    assert "wrong 1 of 8 cases wrong when ceil_mode is False 1 case" in row
    assert visit(page, "Support", "mul")[:2] == [
        "operators/mul xnnpack right 1 case in each of them",
        "operators/mul qnn not tried",
    ]
    assert visit(page, "Support", "conv2d") == []


def test_a_failure_of_no_known_dtype_is_not_hidden_by_a_search_for_one(page):
    for view in ("Support", "Matrix"):
        assert any("Failures among" in row for row in visit(page, view, "sort float32")), view


def test_a_plot_counts_every_result_and_a_bar_opens_its_cases(page, results):
    visit(page, "Plots")
    counts = dict(row.rsplit(" ", 1) for row in page.texts("#error-plot .bin"))
    left_out = int(page.texts("#view p a")[0].split()[0])
    assert sum(map(int, counts.values())) == len(results) - left_out == 5
    assert (counts["1,000 to 1e6"], counts["over 1e6"], counts["infinite, or NaN"]) == (
        "1",
        "0",
        "1",
    )
    assert page.texts(".axes b")[:2] == ["error ÷ budget", "number of results"]
    page.all("#error-plot a")[-1].click()
    assert page.texts("#view code") == ["operators/add[dtype=float16]"]


def test_findings_are_by_fault_and_by_harm(page):
    visit(page, "Findings")
    names = [name[:12] for name in page.texts("#view code")]
    assert names == ["wrong pool", "wrong values", "SIGSEGV", "KeyError: lo", "exp_loses_na"]
    last = "exp_loses_nan4 failuresknown faultqnn 2, xnnpack 2 NaN is 0."
    assert page.texts("#view summary")[-1] == last


def test_a_score_opens_exactly_that_many_results(page):
    scores = [(int(a.text), a) for a in page.all("#scoreboard a") if a.text]
    assert len(scores) == 14
    for count, score in scores:
        page.one("#search").send_keys("exp")
        score.click()
        assert len(page.texts("#view summary")) == count


def test_the_address_holds_the_view(page):
    rows = visit(page, "Matrix", "operators/add", "wrong")
    page.click("#view a", "wrong")
    page.click("#view summary", "wrong")
    opened = page.texts("#view")
    assert "got 3, expected 4" in opened[0]
    page.driver.refresh()
    assert page.texts("#view") == opened
    page.driver.back()
    assert page.texts("#view tbody tr") == rows
    assert page.one("#search").get_property("value") == "operators/add"


def test_all_works_by_keyboard_and_keeps_the_focus(page):
    def tab_to(text):
        for _ in range(90):
            if page.press(Keys.TAB).text.startswith(text):
                return
        pytest.fail(f"Tab never reaches {text}")

    tab_to("weak pass")
    page.press(Keys.ENTER)
    assert "could have been missed" in page.texts(":popover-open")[0]
    page.press(Keys.ESCAPE)
    tab_to("Matrix")
    assert page.press(Keys.ENTER).text == "Matrix"
    tab_to("wrong")
    assert page.press(Keys.ENTER).text == "Each result"
    page.driver.back()
    page.settle()
    assert page.driver.switch_to.active_element.text == "wrong 1 of 2"
    page.press(Keys.ENTER)
    tab_to("wrong")
    page.press(Keys.ENTER)
    tab_to("Copy")
    assert page.press(Keys.ENTER).text == "Copy"
    page.one("#search").send_keys(Keys.CONTROL, "v")
    assert page.one("#search").get_property("value") == RERUN


@pytest.mark.parametrize(
    ("words", "count"),
    [("EXPECTED 4 got", 1), ("new failure", 1), ("crashes", 1), ("weak pass", 1),
     ("sort_kernel", 1),
     ("known fault", 4), ("portable kernel", 7), ("add[dtype=float16]", 1), ("unexplained", 4)],
)  # fmt: skip
def test_search_finds_what_the_page_shows(page, words, count):
    visit(page, "Results", words)
    assert len(page.texts("#view summary")) == count


def test_models_and_processors(page):
    assert visit(page, "Models") == [
        "operators/add xnnpack right 0.2 4.0",
        "operators/add xnnpack right 0.01 0.2 90.0 1.1000",
    ]
    page.click("#view a", "operators/add")
    assert page.texts("#view details[open] code") == ["operators/add"]
    assert "LOWERED_ONLY on cortex-a76" in visit(page, "Processors")[0]


@pytest.mark.parametrize("width", [390, 1280])
def test_every_view_can_be_read_and_has_no_barrier(show, results, width):
    page = show(results, width)
    assert page.texts("nav a") == VIEWS
    for view in VIEWS:
        page.click("nav a", view)
        for summary in page.all("#view summary")[:2]:
            summary.click()
        page.photograph(f"{view}-{width}")
        assert (page.unreadable(), page.serious_barriers()) == ([], []), view


def test_a_failure_that_passes_alone_lists_its_company(show, result):
    page = show([result("add", WRONG, company=["operators/abs", "operators/neg"])])
    visit(page, "Results")
    page.click("#view summary", "wrong")
    assert "in the company of: operators/abs, operators/neg" in page.texts("#view")[0]


def test_users_text_stays_text(show, result):
    page = show([result(HOSTILE, Outcome.CRASH, flow=HOSTILE, error=f"{HOSTILE}\0\udcff")])
    visit(page, "Matrix")
    page.click("#view a", "crashes")
    page.click("#view summary", "crashes")
    assert page.texts("#view code") == [f"operators/{HOSTILE}"]
    assert page.texts("#view pre")[0] == f"{HOSTILE}\\x00\\udcff"
    assert (page.all("img"), page.driver.title) == ([], "etconform report")


def test_only_a_page_of_many_results_is_drawn(show, result):
    page = show([result(f"op{n % 500}", params={"sample": str(n)}) for n in range(20_000)])
    visit(page, "Results")
    assert len(page.all("#view details")) == 100
    page.one("#view .more").click()
    assert page.all("#view summary")[100:][::100] == [page.driver.switch_to.active_element]
    page.one("#search").send_keys("=19999]")
    assert page.texts("#count") == ["1 of 20,000"]
