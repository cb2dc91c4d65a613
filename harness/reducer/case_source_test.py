from pathlib import Path

import pytest

from etconform.harness.reducer.case_source import CaseSource


@pytest.mark.parametrize("step", ["write_text", "write_bytes"])
def test_a_failed_write_replaces_neither_file(tmp_path, monkeypatch, step):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(path, *args, **kwargs):
        path.open("w").close()
        raise OSError("no space left")

    CaseSource("old code", b"old data").save(tmp_path / "case.py")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(Path, step, full_disk)
        CaseSource("new code", b"new data").save(tmp_path / "case.py")
    assert contents() == {"case.py": b"old code", "case.pt": b"old data"}
    CaseSource("new code", b"new data").save(tmp_path / "case.py")
    assert contents() == {"case.py": b"new code", "case.pt": b"new data"}
