import sys

import pytest

from etconform.backends.qualcomm import sdk


def test_the_wheel_serves_when_no_sdk_is_named(monkeypatch):
    monkeypatch.delenv("QNN_SDK_ROOT", raising=False)
    assert sdk.library_folder().name == "onnxruntime_qnn"
    assert sdk.missing() is None


def test_a_named_sdk_comes_before_the_wheel(monkeypatch, tmp_path):
    folder = tmp_path / "lib/x86_64-linux-clang"
    folder.mkdir(parents=True)
    for name in ("libQnnHtp.so", "libQnnSystem.so"):
        (folder / name).touch()
    monkeypatch.setenv("QNN_SDK_ROOT", str(tmp_path))
    assert (sdk.library_folder(), sdk.missing()) == (folder, None)


def test_a_wrong_sdk_is_missing_and_the_wheel_does_not_stand_in(monkeypatch, tmp_path):
    monkeypatch.setenv("QNN_SDK_ROOT", str(tmp_path))
    assert str(tmp_path) in sdk.missing().reason


def test_with_no_libraries_loading_stops_before_anything_could_download(monkeypatch):
    monkeypatch.delenv("QNN_SDK_ROOT", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime_qnn", None)
    with pytest.raises(FileNotFoundError, match="pip install onnxruntime-qnn"):
        sdk.load()
