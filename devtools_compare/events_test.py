"""Core ML's runtime is not here, so its ETDumps are built in the form that it documents."""

import json

import numpy as np
import pytest
import torch
from executorch.devtools import generate_etrecord
from executorch.devtools.etdump import schema_flatcc as schema
from executorch.devtools.etdump.serialize import serialize_to_etdump_flatcc
from executorch.devtools.etrecord import parse_etrecord
from executorch.exir import to_edge
from executorch.runtime import Runtime

from etconform.devtools_compare import coreml, events
from etconform.harness.verdict.expected import Output

METADATA = {
    "operatorName": "ios16.relu",
    "estimatedCost": 0.25,
    "preferredComputeUnit": "ANE",
    "supportedComputeUnits": ["CPU", "ANE"],
}


class Model(torch.nn.Module):
    def forward(self, x):
        return x.relu().exp().neg()


def real_run(folder, x):
    folder.mkdir()
    edge = to_edge(torch.export.export(Model(), (x,)))
    program = edge.to_executorch()
    generate_etrecord(folder / "record", edge, program)
    loaded = Runtime.get().load_program(program.buffer, enable_etdump=True, debug_buffer_size=4096)
    loaded.load_method("forward").execute([x])
    loaded.write_etdump_result_to_file(str(folder / "dump"), str(folder / "data"))
    return events.open_inspector(folder / "dump", folder / "record", folder / "data")


def coreml_run(folder, record_path, metadata):
    """One delegate, which times each of its operations. The last has no debug handle."""
    timed = [
        schema.ProfileEvent(None, 0, 0, -1, f"step{n}", data, 0, (n + 1) * 2_000_000)
        for n, data in enumerate(metadata)
    ]
    run = schema.RunData("Execute", -1, [], [schema.Event(event, None, None) for event in timed])
    dump = serialize_to_etdump_flatcc(schema.ETDumpFlatCC(0, [run]))
    (folder / "coreml").write_bytes(len(dump).to_bytes(4, "little") + dump)
    record = parse_etrecord(str(record_path))
    record._debug_handle_map = {"forward": {"0": [1, 2]}}
    steps = {"step0": [1], "step1": [2]}
    record._delegate_map = {"forward": {"0": {"name": "CoreMLBackend", "delegate_map": steps}}}
    return events.open_inspector(folder / "coreml", record)


def test_core_ml_events_get_their_columns_times_and_compute_units(tmp_path):
    portable = real_run(tmp_path / "portable", torch.ones(3))
    metadata = [json.dumps(METADATA).encode(), b'{"operatorName": ', None]
    runs = {"A": coreml_run(tmp_path, tmp_path / "portable/record", metadata), "B": portable}
    good, broken, only_portable, stray = events.compare_runs(runs).to_dict("records")
    assert {column: good[column] for column in coreml.COLUMNS.values()} == {
        "coreml_operator": "ios16.relu",
        "coreml_estimated_cost": 0.25,
        "coreml_preferred_device": "ANE",
        "coreml_supported_devices": ["CPU", "ANE"],
    }
    assert (good["A_compute_unit"], good["B_compute_unit"], good["A_time_ms"]) == ("ANE", "CPU", 2)
    assert (good["A"], good["B"]) == ("step0", "native_call_relu.out")
    assert broken["A_compute_unit"] == "unknown" and np.isnan(broken["coreml_estimated_cost"])
    assert (only_portable["B"], only_portable["note"]) == ("native_call_neg.out", "unmatched")
    assert (stray["A"], stray["note"]) == ("step2", "unmatched")


@pytest.mark.parametrize("records", [[], [""], [b"\xff"], ["[1]"], ["null"], [None], ["[" * 10**5]])
def test_broken_metadata_gives_empty_columns(records):
    assert coreml.parse_metadata(records) == dict.fromkeys(coreml.COLUMNS.values())


def test_runs_are_matched_by_debug_handle(tmp_path):
    a = real_run(tmp_path / "a", torch.tensor([0.0, 1.0]))
    b = real_run(tmp_path / "b", torch.tensor([0.0005, 1.5]))
    longer = real_run(tmp_path / "c", torch.ones(3))
    table = events.compare_runs({"a": a, "b": b})
    assert list(table["max_diff"]) == pytest.approx([0.5, 1.76341, 1.76341], rel=1e-4)
    assert list(events.compare_runs({"a": a, "b": b}, atol=1)["max_diff"] > 0) == [0, 1, 1]
    assert set(events.compare_runs({"a": a, "c": longer})["note"]) == {"shape mismatch"}


def test_nan_differs_from_a_number_and_not_from_itself():
    nan, one = (Output("float32", np.array([value])) for value in (np.nan, 1.0))
    assert (events.max_diff(nan, one, 9, 9), events.max_diff(nan, nan, 0, 0)) == (np.inf, 0)
