"""The page and the site of the shipped baselines, in Firefox."""

import random
import re
from urllib.parse import urlencode

import pytest

from etconform.reporting.formats import html_report
from etconform.reporting.results import merging
from etconform.tools.cli import support_site
from etconform.tools.driver import catalog, recorded

FLOWS = catalog.Flows().by_name
NAMES = ("xnnpack", "portable", "qnn", "openvino")
# The words of the view's table that begin on one line and end on another.
BROKEN_WORDS = """
const table = document.querySelector("#view table");
const walker = document.createTreeWalker(table, NodeFilter.SHOW_TEXT);
const [range, broken] = [document.createRange(), []];
while (walker.nextNode()) {
  for (const { 0: word, index } of walker.currentNode.data.matchAll(/[a-z0-9]+/gi)) {
    range.setStart(walker.currentNode, index);
    range.setEnd(walker.currentNode, index + word.length);
    if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word);
  }
}
return broken;
"""


@pytest.fixture(scope="module")
def merged():
    paths = (FLOWS[name].baselines / f"operators.{name}.txt" for name in NAMES)
    return merging.merge(list(map(recorded.read, paths)))


@pytest.fixture(scope="module")
def report(merged, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(html_report.render(merged), encoding="utf-8")
    return path


@pytest.fixture
def page(browser, report):
    return browser.open(report)


def go(page, **view):
    page.driver.execute_script("location.hash = arguments[0]", urlencode(view))
    page.settle()


def support(page, search):
    go(page, view="Support", search=search)
    return page.texts("#view > .scrolls > table > tbody > tr")


def count(page, **view):
    go(page, view="Results", **view)
    return int(page.texts("#count")[0].split()[0].replace(",", ""))


def is_in_sight(page, element):
    return (
        -1
        <= page.driver.execute_script("return arguments[0].getBoundingClientRect().top", element)
        < 900
    )


@pytest.mark.parametrize(
    ("search", "family", "key", "value"),
    [
        ("cosh float16", "cosh", "dtype", "float16"),
        ("add int8", "add", "dtype", "int8"),
        ("pow_scalar exponent=0", "pow_scalar", "exponent", "0"),
        ("conv_transpose2d padding=1", "conv_transpose2d", "padding", "1"),
        ("nn.AvgPool2d(ceil_mode=True)", "avg_pool2d", "ceil_mode", "True"),
        ("F.avg_pool2d(ceil_mode = true)", "avg_pool2d", "ceil_mode", "True"),
        ("conv2d in fp16", "conv2d", "dtype", "float16"),
    ],
)
def test_names_and_values_match_whole(page, merged, search, family, key, value):
    ours = (r for r in merged.results if (r.base_name, r.flow) == (f"operators/{family}", "qnn"))
    meant = [result for result in ours if result.params.get(key) == value]
    assert count(page, search=f"{search} on qnn", operator=f"operators/{family}") == len(meant)
    row, *_ = support(page, f"{search} on qnn")
    assert re.search(rf" {len(meant)} cases?\b" if meant else "qnn not tried", row), row


@pytest.mark.parametrize(
    ("search", "words"),
    [
        ("pow portable", "operators/pow_scalar portable wrong"),
        ("aten.add.Tensor portable", "operators/add portable wrong"),
        ("aten::max_pool2d_with_indices portable", "operators/max_pool2d portable wrong"),
        ("BatchNorm2d xnnpack portable", "operators/batch_norm xnnpack wrong"),
        ("conv2d(padding=(4, 4)) qnn", "with padding=4 qnn wrong"),
        ("add alpha=2.5 xnnpack", "operators/add_alpha with alpha=2.5 xnnpack .*3 cases"),
        ("sum double portable", "in float64 portable wrong"),
        ("promotion uint8 qnn", "in uint8 qnn wrong"),
        ("nn.ReflectionPad2d qnn", "operators/reflection_pad qnn"),
        ("torch.var qnn", "operators/reduce_all with op=var qnn wrong"),
        ("torch.div uint8 qnn", "operators/promotion with op=div in uint8 qnn wrong"),
        ("cast bool qnn", "operators/cast in bool qnn wrong"),
        ("torch.min float16 xnnpack", "operators/minimum in float16 xnnpack wrong"),
        ("F.pad xnnpack", "operators/constant_pad xnnpack"),
        ("conv2d stride=1 qnn", "Failures among the cases whose ids do not give this"),
        ("F.interpolate(mode='bilinear') xnnpack", "upsample_bilinear2d .* Failures among"),
    ],
)
def test_no_natural_search_hides_a_failure(page, search, words):
    rows = support(page, search)
    assert any(re.search(words, row) for row in rows), rows


def test_the_matrix_warns_of_the_same_failures(page):
    for search in ("conv2d stride=1 qnn", "conv2d float32 padding=7 qnn"):
        warnings = [re.search(r"Failures among .*?: \d+", row) for row in support(page, search)]
        go(page, view="Matrix", search=search)
        assert warnings[0][0] in page.texts("#view tbody tr")[0]
    go(page, view="Matrix", search="max_pool2d ceil_mode=False", split=1)
    assert any("Failures among" in row for row in page.texts("#view tbody tr"))


def test_an_ordinary_case_has_its_dtype(page):
    assert count(page, search="conv2d float32 xnnpack") > 50
    assert count(page, search="bitwise_and float32") == 0 < count(page, search="bitwise_and")
    assert support(page, "no_such_operator") == [] and "not tried" in page.texts("#view")[0]


def test_the_search_and_the_menus_agree(page, merged):
    chooser, found = random.Random(0), 0
    menus = {key: page.texts(f"#{key} option")[1:] for key in ("flow", "kind", "dtype")}
    for result in chooser.sample(merged.results, 25):
        picked = {
            key: chooser.choice(menus[key])
            for key in chooser.sample(list(menus), chooser.randint(1, 2))
        }
        picked |= {"operator": result.base_name} if chooser.random() < 0.5 else {}
        words = list(picked.values())
        chooser.shuffle(words)
        typed = count(page, search=" ".join(words))
        assert typed == count(page, **picked), picked
        found += bool(typed)
    assert found > 8


def test_findings_are_ranked_and_counted_under_the_filter(page, merged):
    go(page, view="Findings", flow="xnnpack")
    failures = [r for r in merged.results if r.flow == "xnnpack" and r.result.failed]
    names = {name for result in failures for name in result.faults or [result.signature]}
    assert page.texts("#view p")[0].startswith(f"{len(names)} findings.")
    assert page.texts("#view h3")[0].startswith("Silently wrong on ordinary values")
    first = "#view h3:first-of-type + div summary"
    for name in page.texts(f"{first} code"):
        of_it = (r for r in failures if name in (r.faults or [r.signature]))
        assert any(result.failing_sets.keys() - {"nan", "inf"} for result in of_it), name
    sizes = [int(text.split()[0]) for text in page.texts(f"{first} b")]
    assert sizes == sorted(sizes, reverse=True) and sizes[0] > 1
    go(page, view="Findings")
    unexplained = [text for text in page.texts("#view summary") if "unexplained" in text]
    assert unexplained and not [
        text for text in unexplained if ", " in text.split("unexplained")[1]
    ]
    assert page.all(".note samp") and "`" not in " ".join(page.texts(".note"))


def test_a_rule_that_is_hard_to_read_is_a_table(page):
    support(page, "qnn")
    assert page.all(".listing")
    assert not [rule for rule in page.texts("li .tag") if re.search("unless.*( not |, or )", rule)]


def test_a_baseline_has_commands_and_no_figures(page):
    go(page, view="Results", search="addmm alpha=2.5 xnnpack wrong")
    page.click("#view summary", "wrong")
    assert page.texts(".command")[0].startswith("etconform run operators -l xnnpack --tier=full -f")
    go(page, view="Plots")
    assert "have no figures" in page.texts("#view")[0] and not page.all(".plot")


def test_the_readers_place_is_kept(page):
    go(page, view="Results", flow="qnn")
    page.one("#view .more").click()
    page.click("nav a", "Matrix")
    for again in (page.driver.back, page.driver.refresh):
        again()
        assert len(page.texts("#view summary")) == 200
    go(page, view="Results", operator="operators/add")
    page.click("nav a", "Matrix")
    assert [row.split()[0] for row in page.texts("#view tbody tr")] == ["operators/add"]


def test_on_a_phone_a_link_opens_the_same_findings_and_lands_on_the_last(browser, report):
    page = browser.open(report, 390)
    go(page, view="Findings")
    for at in (30, 12):
        page.all("#view > div > details > summary")[at].click()
    names, link = page.texts("details[open] > summary"), page.driver.current_url
    for address in ("about:blank", link):
        page.driver.get(address)
    assert page.texts("details[open] > summary") == names and len(names) == 2
    assert is_in_sight(page, page.one("details[open] > summary"))
    for address in ("about:blank", f"{report.as_uri()}#view=Support&search=conv_transpose2d"):
        page.driver.get(address)
    assert is_in_sight(page, page.one("#view td")) and page.all("#view td wbr")
    assert page.driver.execute_script(BROKEN_WORDS) == []
    assert page.serious_barriers() == []


def test_the_site(browser, tmp_path):
    flows = [flow for flow in FLOWS.values() if flow.backend in ("xnnpack", "portable", "qualcomm")]
    support_site.write(tmp_path, flows, "operators.[xq]n*[nk].txt")
    for path in tmp_path.rglob("*.html"):
        for link in re.findall(r'<a href="([^"#]+)', path.read_text()):
            assert (path.parent / link).is_file(), (path, link)
    fault = tmp_path / "faults/addmm_ignores_scales.html"
    for width in (390, 1280):
        for path in (tmp_path / "index.html", tmp_path / "operators/operators.addmm.html", fault):
            page = browser.open(path, width)
            assert (page.unreadable(), page.serious_barriers()) == ([], []), path
    text = page.texts("main")[0]
    assert all(
        part in text for part in ("1.6.0", "--guard", "wrong values from addmm", "def model")
    )
    page.click("td a", "operators/addmm")
    runners = {row.split()[0]: row for row in page.texts("tbody tr, table > tr")}
    assert "an emulator" in runners["qnn"] and "an emulator" not in runners["xnnpack"]
