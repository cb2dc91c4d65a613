"""Runs a command, and measures its time and the memory of all its processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil

import etconform

ETCONFORM = (sys.executable, "-m", "etconform.tools.cli")
# Reading a process's memory stalls it, so this is done seldom.
_SAMPLE_SECONDS = 5.0


@dataclass(frozen=True)
class Measurement:
    """`peak_bytes` is the largest sampled sum of the processes' proportional set sizes, or the
    peak of any one, if that is more."""

    seconds: float
    peak_bytes: int
    output: str
    cpu_seconds: float


def measure(
    command: Sequence[str],
    folder: Path,
    statuses: Sequence[int] = (0,),
    watch: Callable[[psutil.Process], None] = lambda process: None,
) -> Measurement:
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(Path(etconform.__file__).parents[1]), *sys.path]),
    }
    environment.pop("BUILD_WORKING_DIRECTORY", None)
    peak = 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        with ThreadPoolExecutor(1) as pool:
            ending = pool.submit(os.wait4, process.pid, 0)
            while wait([ending], _SAMPLE_SECONDS).not_done:
                with contextlib.suppress(psutil.Error):
                    root = psutil.Process(process.pid)
                    family = [root, *root.children(recursive=True)]
                    peak = max(peak, sum(member.memory_full_info().pss for member in family))
                    watch(root)
        _, how, used = ending.result()
        status = process.returncode = os.waitstatus_to_exitcode(how)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if status not in statuses:
        sys.exit(f"{' '.join(command[:5])} ... exited with {status}:\n{output[-3000:]}")
    peak = max(peak, used.ru_maxrss * 1024)
    return Measurement(seconds, peak, output, used.ru_utime + used.ru_stime)
