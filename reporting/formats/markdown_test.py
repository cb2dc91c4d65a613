import html
import re

import cmarkgfm

from etconform.harness.result import GateStatus, Outcome
from etconform.reporting.formats import markdown
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run

HOSTILE = "<img src=x> | **b** _i_ `c` [l](http://a.example) www.a.example @all \\| &amp; ~~s~~"


def rendered(results, **run):
    return markdown.render(merging.merge([Run("r.jsonl", {"seed": 0}, results, **run)]))


def test_users_text_stays_text_as_github_renders_it(result):
    failure = result(HOSTILE, Outcome.CRASH, signature=f"{HOSTILE}\n\0", standing=GateStatus.FAILED)
    unsafe = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    page = cmarkgfm.github_flavored_markdown_to_html(rendered([failure]), unsafe)
    table = {"table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) == {
        "h2",
        "h3",
        "ul",
        "li",
        "details",
        "summary",
        *table,
    }
    assert f"<td>operators/{HOSTILE}</td>" in html.unescape(re.sub("<!--.*?-->", "", page))


def test_it_fits_a_comment_and_says_what_it_left_out(result):
    many = [
        result(f"op{n}", Outcome.LOWER_FAIL, signature="é" * n, standing=GateStatus.NEW_FAILURE)
        for n in range(3000)
    ]
    text = rendered(many, gap="it has 3000 of its 4000 results")
    assert len(text.encode()) < 65_536
    assert text.startswith("## etconform: 0 passed, 3000 failed, 0 skipped, of 3000; 3000 not as")
    assert "INCOMPLETE" in text and "**r.jsonl was cut short" in text
    assert re.search(r"and 29\d\d more", text)
