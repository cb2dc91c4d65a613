"""Times `check` and `llm` on trained models from the hub, each beside a stock export and run."""

import argparse
import sys
import tempfile
from pathlib import Path

from etconform.tools.benchmarks import real_models
from etconform.tools.benchmarks.measure import ETCONFORM, Measurement, measure
from etconform.tools.cli import app
from etconform.tools.driver import execution

_MOST_TIME, _MOST_MEMORY = 3, 2
_COMMANDS = {
    "whisper": ["check", "model.py", "--flow=xnnpack"],
    "vit": ["check", "model.py", "--flow=xnnpack_dynamic_int8_per_channel"],
    "smollm": ["llm", real_models.SMOLLM, "--flow=xnnpack_8da4w"],
}
_FILE = """
import functools

from etconform.tools.benchmarks import real_models

_made = functools.cache(real_models.{name})


def model(): return _made()[0]
def calls(): return _made()[1]
"""


def _figures(one: Measurement) -> str:
    return f"{one.cpu_seconds:4.0f} CPU-s, {one.peak_bytes / 2**30:.1f} GiB"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", choices=_COMMANDS, default=list(_COMMANDS))
    is_met = True
    for name in parser.parse_args().model:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.py").write_text(_FILE.format(name=name))
            stock = measure([sys.executable, "-m", real_models.__name__, name], Path(folder))
            # A weak pass would be a cheaper one.
            ours = measure([*ETCONFORM, *_COMMANDS[name], "--require_sharp"], Path(folder))
        time, memory = ours.cpu_seconds / stock.cpu_seconds, ours.peak_bytes / stock.peak_bytes
        ratios = f"x{time:.2f} the time, x{memory:.2f} the memory"
        print(f"{name:8} stock {_figures(stock)}; etconform {_figures(ours)}: {ratios}", flush=True)
        is_met &= time <= _MOST_TIME and memory <= _MOST_MEMORY
    return execution.AS_EXPECTED if is_met else execution.FINDING


if __name__ == "__main__":
    app.exit_with(main)
