import io
import json
import math
from dataclasses import replace

import pytest

from etconform.harness.result import AtStage, Outcome, Result, Stage
from etconform.harness.stats import Greedy, LanguageStats, OutputStats
from etconform.reporting.formats import language
from etconform.reporting.formats.console import ConsoleReport

GREEDY = Greedy(32, 2, "Once", " upon a", "<script>", "\x1b[2J")
STATS = LanguageStats(math.inf, 1, 0.5, 9, 3, 3, [1, 0.01, 0, math.inf], 5, 8, 8, GREEDY)
PASS = Result("llm/tiny", "flow", result=Outcome.SUCCESS, language=STATS)


def test_the_figures_are_read_back_from_strict_json():
    assert Result.from_json(json.loads(json.dumps(PASS.to_json(), allow_nan=False))) == PASS


def test_the_plot_has_a_column_for_each_token():
    rows = [line[10:].ljust(4) for line in language.text(PASS).splitlines() if line[9:10] == "|"]
    assert [column.count("#") for column in zip(*rows, strict=True)] == [8, 4, 0, 8]


def test_the_models_words_drive_neither_the_terminal_nor_the_page():
    assert "parts at token 3 of 32" in language.text(PASS)
    assert "\x1b" not in language.text(PASS)
    assert "<script" not in language.page(PASS)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_has_a_point_for_each_token(browser, tmp_path, width):
    failure = Result("llm/tiny", "flow", error="<img src=x>\udcff", processor="cortex-a76")
    (tmp_path / "p.html").write_text(language.page(PASS, failure), encoding="utf-8")
    page = browser.open(tmp_path / "p.html", width)
    page.photograph(f"language-{width}")
    assert page.texts("h1") == ["llm/tiny on flow", "llm/tiny on flow on cortex-a76"]
    assert "'<script>'" in page.texts("dd") and page.texts("pre") == ["<img src=x>\\udcff"]
    large, small, zero, infinite = (circle.rect["y"] for circle in page.all("circle"))
    assert zero > small > large == infinite
    assert (page.unreadable(), page.serious_barriers()) == ([], [])


def test_the_verdict_says_what_it_leaves_out():
    assert "computes the flow's model" in language.text(PASS)
    assert "a weak pass" in language.text(replace(PASS, outputs=[OutputStats(weak=True)]))
    assert "8 of the cache's 99" in language.text(replace(PASS, language=replace(STATS, slots=99)))


def test_a_terminal_is_shown_the_stage_and_the_call():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    report = ConsoleReport(terminal := Terminal(), planned=1)
    report.at_stage(AtStage("llm/tiny", Stage.RUN, "decode@8"))
    assert "llm/tiny: run decode@8" in terminal.getvalue()
    assert " 70%|" in terminal.getvalue()
