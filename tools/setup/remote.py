"""Runs suite targets in shards on a server of the Remote Execution API, and merges the results.

Without --remote_executor, it starts a server on this machine. Other flags go to `bazel test`.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import remote_server

ROOT = Path(__file__).resolve().parents[2]
BAZEL = str(ROOT / "tools/bazel")
_ATTEMPTS = 3
_TESTS_FAILED, _REMOTE_ERRORS = 3, (32, 34, 39)


@dataclass(frozen=True)
class Shard:
    label: str
    number: int
    passed: bool
    cached: bool
    results: Path

    @property
    def was_killed(self) -> bool:
        """Whether it failed before it had all its results."""
        try:
            first, *lines = self.results.read_bytes().splitlines()
            return not self.passed and len(lines) < json.loads(first)["planned"]
        except (OSError, ValueError):
            return not self.passed


def main() -> int:
    parser = argparse.ArgumentParser("tools/remote", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("targets", nargs="+", metavar="TARGET", help="such as //suites/operators:xnnpack_smoke")
    add("--shards", type=int, default=4, help="for each target (default: %(default)s)")
    add("-o", "--output", type=Path, default=Path("remote_results"), metavar="DIR",
        help="where each shard's results go (default: %(default)s)")  # fmt: skip
    add("--remote_executor", metavar="URL", help="a server of your own")
    add("--environments", type=Path, metavar="DIR",
        help="where its workers have their copy of Bazel's `external` folder")  # fmt: skip
    args, flags = parser.parse_known_args()
    if args.shards < 1:
        parser.error("--shards must be at least 1")
    if args.output.exists() and not args.output.is_dir():
        parser.error(f"{args.output} is not a folder")
    subprocess.run([BAZEL, "build", *args.targets, *flags], check=True)
    external = _info("output_base", flags) / "external"
    flags += ["--config=remote", f"--test_sharding_strategy=forced={args.shards}"]
    flags += [f"--test_env=ETCONFORM_ENVIRONMENTS={args.environments or external}"]
    with contextlib.ExitStack() as stack:
        if args.remote_executor:
            server = [f"--remote_executor={args.remote_executor}"]
        else:
            local = remote_server.serving(_needed(external), os.cpu_count() or 1)
            server = stack.enter_context(local)
        return _run([*args.targets, *flags, *server], _info("bazel-testlogs", flags), args.output)


def _run(words: Sequence[str], logs: Path, output: Path) -> int:
    """Bazel's own retries would let a flaky failure pass, so a shard's first verdict stands."""
    judged: dict[tuple[str, int], Shard] = {}
    for attempt in range(1, _ATTEMPTS + 1):
        with tempfile.NamedTemporaryFile("r") as events:
            status = subprocess.call(
                [BAZEL, "test", *words, f"--build_event_json_file={events.name}"]
            )
            shards = list(_shards(Path(events.name), logs))
        if status not in (0, _TESTS_FAILED, *_REMOTE_ERRORS):
            return status
        if attempt == 1:
            output.mkdir(parents=True, exist_ok=True)
            for older in output.glob("*.shard*.jsonl"):
                older.unlink()
        waiting = [shard for shard in shards if (shard.label, shard.number) not in judged]
        killed = [shard for shard in waiting if shard.was_killed]
        for shard in waiting:
            if shard not in killed:
                judged[shard.label, shard.number] = shard
            if shard.results.exists():
                name = shard.label.strip("@/").replace("/", ".").replace(":", ".")
                shutil.copyfile(shard.results, output / f"{name}.shard{shard.number}.jsonl")
        if not killed and status not in _REMOTE_ERRORS:
            break
        print(f"Attempt {attempt} of {_ATTEMPTS} left {len(killed)} shards unfinished.", flush=True)
    else:
        return _TESTS_FAILED
    failed = sum(not shard.passed for shard in judged.values())
    cached = sum(shard.cached for shard in judged.values())
    print(f"{len(judged)} shards, {failed} failed, {cached} from a cache. Results are in {output}.")
    return _TESTS_FAILED if failed or not judged else 0


def _shards(events: Path, logs: Path) -> Iterator[Shard]:
    records = list(map(json.loads, events.read_bytes().splitlines()))
    for record in (record for record in records if "testResult" in record):
        label, result = record["id"]["testResult"]["label"], record["testResult"]
        number = record["id"]["testResult"].get("shard", 1)
        count = sum(r["id"].get("testResult", {}).get("label") == label for r in records)
        folder = logs / label.lstrip("@/").replace(":", "/").lstrip("/")
        folder = folder / f"shard_{number}_of_{count}" if count > 1 else folder
        cached = result.get("cachedLocally") or result.get("executionInfo", {}).get(
            "cachedRemotely"
        )
        passed = result.get("status") == "PASSED"
        yield Shard(label, number, passed, bool(cached), folder / "test.outputs/results.jsonl")


def _info(key: str, flags: Sequence[str]) -> Path:
    kept = [flag for flag in flags if flag.startswith(("--repo_env", "--override", "--noenable"))]
    return Path(subprocess.check_output([BAZEL, "info", key, *kept], text=True).strip())


def _needed(external: Path) -> list[Path]:
    """The packages, and the installation of the Python that they are for."""
    return [external, (external / "etconform_locked/venv/bin/python").resolve().parents[1]]


if __name__ == "__main__":
    # So that the server is stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # It has said why.
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
