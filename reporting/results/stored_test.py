import codecs
import csv
import io
import json
import math
from pathlib import Path

import pytest

from etconform.harness.result import Outcome, Result
from etconform.harness.stats import Greedy, LanguageStats, ModelStats, OutputStats
from etconform.reporting.results import csv_report, merging, reading
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport
from etconform.reporting.results.runs import Run, Unreadable

TESTDATA = Path(__file__).with_name("testdata")
WRONG = Outcome.OUTPUT_MISMATCH_FAIL


@pytest.fixture
def stored(tmp_path, result):
    path = tmp_path / "r.jsonl"
    model = ModelStats(1.0, 0.5, 1000, math.inf)
    results = [result("add", model=model), result("exp", WRONG, outputs=[OutputStats(math.inf)])]
    JsonLinesReport(path, {"planned": 2}, results).close(0)
    return path, results


def test_results_come_back_whole(stored):
    path, results = stored
    run = reading.read(path)
    assert (run.results, run.gap) == (results, None)


def test_only_a_number_is_read_as_infinite(result):
    greedy = Greedy(2, 1, "null", "1", "inf", "nan")
    language = LanguageStats(math.inf, 1, 1, 1, 1, 1, [math.inf], greedy=greedy)
    written = result(signal="null", language=language, failing_snrs={"wide": -math.inf})
    record = json.loads(json.dumps(written.to_json(), allow_nan=False))
    assert (record["result"], record["failing_snrs"]) == ("SUCCESS", {"wide": "-inf"})
    record["later"] = record["language"]["later"] = 1
    assert Result.from_json(record) == written


def test_results_of_the_first_release_open_whole():
    path = TESTDATA / "results-0.1.0.jsonl"
    _, *records = map(json.loads, path.read_text().splitlines())
    again = [result.to_json() for result in reading.read(path).results]
    assert len(records) == len(again) == 3
    assert list(map(_shared_with, records, again)) == records


def _shared_with(old, new):
    """`new`, less the keys that later releases added."""
    outputs = zip(old["outputs"], new["outputs"], strict=True)
    new = new | {"outputs": [{key: after[key] for key in before} for before, after in outputs]}
    return {key: new[key] for key in old}


def test_a_record_needs_only_its_main_keys(tmp_path):
    record = {"case": "a/b[k=1,l=2]", "flow": "f", "result": "CRASH", "stage": "run", "log": None}
    (tmp_path / "r").write_text('{"format": 1}\n' + json.dumps(record | {"error": "at 12"}))
    [one] = reading.read(tmp_path / "r").results
    assert (one.base_name, one.params, one.signature) == ("a/b", {"k": "1", "l": "2"}, "at N")


@pytest.mark.parametrize("kept", [0, 30])
def test_a_file_that_ends_early_is_cut_short(stored, kept):
    path, results = stored
    header, first, second = path.read_text().splitlines(keepends=True)
    path.write_text(header + first + second[:kept])
    run = reading.read(path)
    assert run.results == results[:1]
    assert merging.merge([run]).gaps == [f"{path} was cut short: it has 1 of its 2 results."]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', ":1: .*upgrade"),
        ('"planned": 2', '"planned": "2"', ":1: .*planned"),
        ('"planned": 2', '"shard": [3, 2]', ":1: .*shard"),
        ('"SUCCESS"', '"FINE"', ":2: .*FINE"),
        ('"times": {}', '"times": []', ":2: .*times"),
        ('"flow": "xnnpack"', '"flow": null', ":2: .*flow"),
        ('"latency": 0.5', '"latency": [1]', ":2: .*model.latency"),
        ('"latency": 0.5', '"latency": "slow"', ":2: .*model.latency"),
        ('"SUCCESS"', "0", ":2: .*result"),
        ('"result": "SUCCESS", ', "", ":2: .*missing.*result"),
        ('"stage": "compare", ', "", ":2: .*missing.*stage"),
        ('"input_sets": {}', '"input_sets": {"nan": "FINE"}', ":2: .*FINE"),
        ('"company": []', '"company": [1]', ":2: .*company"),
        ('"check": null', '"check": "luck"', ":2: .*luck.*check"),
        ("}\n", "}\n[1]\n", ":2: .*object"),
        ('"case"', "case", ":2: damaged"),
    ],
)
def test_damage_is_refused_by_line(stored, old, new, message):
    path, _ = stored
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(Unreadable, match=message):
        reading.read(path)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "file"
    for content, message in ((b"", "empty"), (b"\x89PNG\0\r\r", "neither"), (b"a,b\n", "neither")):
        path.write_bytes(content)
        with pytest.raises(Unreadable, match=message):
            reading.read(path)
    with path.open("wb") as file:
        file.truncate(reading.MOST_BYTES + 1)
    with pytest.raises(Unreadable, match="at most 1 GiB"):
        reading.read(path)


def test_missing_shards_are_named_for_each_run(result):
    def shard(index, plan):
        return Run(
            f"{plan}{index}", {"shard": [index, 3], "plan": plan}, [result(plan + str(index))]
        )

    runs = [shard(1, "a"), shard(3, "a"), shard(2, "b")]
    assert merging.merge(runs).gaps == [
        "Shard 2 of 3 is missing from the run of a1.",
        "Shards 1, 3 of 3 are missing from the run of b2.",
    ]
    assert merging.merge([*runs[:2], shard(2, "a")]).gaps == []


def test_machines_merge_and_environments_stand_apart(result):
    def run(outcome, **header):
        return Run("file", {"platform": "linux-x86_64", **header}, [result("add", outcome)])

    amd, intel = run(Outcome.SUCCESS, processor="AMD"), run(WRONG, processor="Intel")
    for order in ([amd, intel], [intel, amd]):
        merged = merging.merge(order)
        assert [(r.flow, r.result) for r in merged.results] == [("xnnpack", WRONG)]
        assert "1 with another outcome" in merged.notes[0]
    merged = merging.merge([amd, run(WRONG, platform="darwin-arm64")])
    assert list(merged.by_flow()) == ["xnnpack (darwin-arm64)", "xnnpack (linux-x86_64)"]


PEER_ROWS = [
    {
        "Test ID": "test_add_dtype_float16_xnnpack", "Test Case": "test_add_dtype",
        "Params": '{"dtype": "torch.float16"}', "Result": "Pass", "Delegated": "True",
        "Delegated Ops": "{'aten::add.Tensor': 1}", "PTE Size (Kb)": "1234.500",
        "Lower Time (s)": "1.250", "Output 0 SNR": "inf",
    },
    {
        "Test ID": "test_cat[dim0-xnnpack]", "Test Case": "test_cat", "Subtest": "1",
        "Result": "Fail", "Result Detail": "Lowering Failed", "Error": 'a; b, "é"\nc',
    },
    {"Test ID": "test_elu_xnnpack", "Test Case": "test_elu", "Result": "Pass", "Delegated": "0"},
]  # fmt: skip


def peer_csv(delimiter=",", cell=lambda text: text, columns=csv_report.COLUMNS):
    file = io.StringIO()
    writer = csv.DictWriter(file, columns, delimiter=delimiter)
    writer.writeheader()
    writer.writerows({"Flow": "xnnpack", **{k: cell(v) for k, v in r.items()}} for r in PEER_ROWS)
    return file.getvalue()


def continental(text):
    return {"1234.500": "1.234,5", "1.250": "1,25", "True": "WAHR"}.get(text, text)


@pytest.mark.parametrize(
    "data",
    [
        peer_csv().encode(),
        peer_csv(cell=lambda text: text.replace("True", "TRUE")).encode("utf-8-sig"),
        ("sep=;\r\n" + peer_csv(";", continental) + ";;;\r\n").encode(),
        codecs.BOM_UTF16_LE + peer_csv("\t").encode("utf-16-le"),
        ("Nightly,,\n\n" + peer_csv(columns=["Notes", *csv_report.COLUMNS[::-1]])).encode(),
    ],
    ids=["plain", "bom", "semicolons", "utf16", "rearranged"],
)
def test_the_peers_csv_as_a_spreadsheet_saves_it(tmp_path, data):
    (tmp_path / "r.csv").write_bytes(data)
    passed, failed, undelegated = reading.read(tmp_path / "r.csv").results
    assert (passed.case, passed.result) == ("test_add_dtype[dtype=torch.float16]", Outcome.SUCCESS)
    assert (passed.pte_bytes, passed.times) == (1_234_500, {"lower": 1.25})
    assert (passed.outputs[0].snr, passed.delegated_ops) == (math.inf, {"aten::add.Tensor": 1})
    assert (failed.case, failed.result) == ("test_cat[id=dim0,subtest=1]", Outcome.LOWER_FAIL)
    assert failed.error == PEER_ROWS[1]["Error"]
    assert (undelegated.case, undelegated.result) == ("test_elu", Outcome.SUCCESS_UNDELEGATED)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("Pass", "Passable", "Passable"), ("1234.500", '"1,234"', "ambiguous"), ("1.250", "x", "'x'")],
)
def test_a_doubtful_cell_is_refused(tmp_path, old, new, message):
    (tmp_path / "r.csv").write_text(peer_csv().replace(old, new, 1))
    with pytest.raises(Unreadable, match=f"r.csv:2: .*{message}"):
        reading.read(tmp_path / "r.csv")


def test_our_own_csv_keeps_its_ids_and_its_gap(tmp_path, result):
    results = [
        result("add", WRONG, {"alpha": "2"}, error="=1+1"),
        result("exp", Outcome.LOWERED_ONLY),
    ]
    report = CsvReport(tmp_path / "r.csv")
    for one in results:
        report.add(one)
    report.close(unfinished=3)
    run = reading.read(tmp_path / "r.csv")
    assert [(r.case, r.result, r.error) for r in run.results] == [
        (r.case, r.result, r.error) for r in results
    ]
    assert run.gap
