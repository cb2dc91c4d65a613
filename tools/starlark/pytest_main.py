"""Runs a file of pytest tests under Bazel's test protocol."""

import gc
import os
import sys
from pathlib import Path

import pytest


class Shard:
    """A plugin that keeps one shard's share of the tests."""

    def __init__(self, index: int, count: int) -> None:
        self.index = index
        self.count = count

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = items[self.index :: self.count]


def main(arguments: list[str]) -> int:
    flags = ["-p", "no:cacheprovider", f"--config-file={os.devnull}", "--rootdir=.", "-ra"]
    if report := os.environ.get("XML_OUTPUT_FILE"):
        flags.append(f"--junitxml={report}")
    if expression := os.environ.get("TESTBRIDGE_TEST_ONLY"):
        flags += ["-k", expression]
    if scratch := os.environ.get("TEST_TMPDIR"):
        flags.append(f"--basetemp={scratch}/pytest")
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = f"{scratch}/hypothesis"
    if status_file := os.environ.get("TEST_SHARD_STATUS_FILE"):
        Path(status_file).touch()
    index = int(os.environ.get("TEST_SHARD_INDEX", 0))
    count = int(os.environ.get("TEST_TOTAL_SHARDS", 1))

    # Collecting while torch is imported, or taken apart, is a third of a short test's time.
    gc.set_threshold(1_000_000)
    status = pytest.main([*flags, *arguments], plugins=[Shard(index, count)])
    gc.freeze()
    # The first shard is empty only if nothing was selected at all, which is a failure.
    return 0 if index and status == pytest.ExitCode.NO_TESTS_COLLECTED else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
