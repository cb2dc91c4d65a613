import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Ran:
    status: int
    output: str

    def results(self, path="r.jsonl"):
        _, *records = map(json.loads, Path(path).read_text().splitlines())
        return {record["case"]: record for record in records}


@pytest.fixture
def etconform(tmp_path, monkeypatch):
    """Runs the command in an empty folder, as a fork of this process: that saves the imports."""
    from etconform.harness import machine

    machine.use_one_thread()
    from etconform.harness.sources import fresh  # noqa: F401
    from etconform.tools.cli import app

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with (tmp_path / ".output").open("w+") as output:
            if not (child := os.fork()):
                sys.stdout = sys.stderr = output
                try:
                    app.main(arguments)
                except SystemExit as stop:
                    output.flush()
                    os._exit(stop.code)
                finally:
                    os._exit(99)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            output.seek(0)
            return Ran(status, output.read())

    return run
