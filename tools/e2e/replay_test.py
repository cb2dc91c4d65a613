"""Stores real programs, and runs them again: in Python, and through commands."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RUNNER = str(Path(__file__).absolute().parents[1] / "example_runner/example_runner")
CASES = [
    "operators/add",
    "operators/add[dtype=bfloat16]",
    "operators/add[batch=dynamic]",
    "operators/add[batch=empty]",
    "operators/amax[batch=empty]",
    "operators/buffer_uninitialized",
    "operators/exp",
    "operators/inplace_binary[op=add_]",
    "operators/max_pool2d[shape=3x8x10]",
    "operators/relu[layout=channels_last]",
    "operators/softmax[shape=()]",
    "operators/sort",
    "operators/topk",
]
ONLY = "|".join(f"^{re.escape(case)}$" for case in CASES)
ADD = ["run", "-l", "xnnpack", "-f", "^operators/add$", "--results=r.jsonl"]

OWN_EXECUTOR = """
from etconform.harness.executor import Executor
from etconform.harness.flow import Flow

class Eager(Executor):
    name = "eager"
    def load(self, program):
        return lambda method, inputs: [inputs[0].add(inputs[1])]

FLOWS = [Flow("own", executor=Eager())]
"""

# Fails if the command, or any process forked from it, imports torch.
WITHOUT_TORCH = """
import sys
class Refuse:
    def find_spec(self, name, *rest):
        assert name != "torch", "torch was imported"
sys.meta_path.insert(0, Refuse())
from etconform.tools.cli.app import main
main()
"""


def verdicts(results):
    keys = ("result", "stage", "blame", "signature", "input_sets", "undelegated_ops", "standing")
    for result in results.values():
        # A command lays its inputs out anew.
        assert result["input_sets"].pop("strided", "") != "SUCCESS" or result["executor"] != "cpp"
    return {case: [result[key] for key in keys] for case, result in results.items()}


def test_a_moved_bundle_gives_the_same_verdicts_on_either_runtime(etconform):
    ran = etconform(
        "run", "-l", "xnnpack", "-f", ONLY, "-j1", "--artifact_dir=b", "--results=r.jsonl"
    )
    before = ran.results()
    assert ran.status == 0 and sorted(before) == sorted(CASES), ran.output
    assert len({result["result"] for result in before.values()}) >= 7
    shutil.move("b", "moved here")
    for flags in ([], ["--executor=cpp"], ["--start_method=spawn"]):
        replay = [sys.executable, "-c", WITHOUT_TORCH, "replay", "moved here", "--results=r.jsonl"]
        again = subprocess.run([*replay, *flags], capture_output=True, text=True)
        assert again.returncode == 0, again.stdout + again.stderr
        assert verdicts(ran.results()) == verdicts(before)


def test_a_quantized_program_replays_and_a_changed_runtime_shows(etconform):
    flow = ["-l", "xnnpack_static_int8_per_channel", "-f", "^operators/linear$"]
    assert etconform("run", *flow, "--artifact_dir=b").status == 0
    assert subprocess.run([sys.executable, "-c", WITHOUT_TORCH, "replay", "b"]).returncode == 0
    spoil = f'{shlex.quote(RUNNER)} "$0" && cp "$0"/output.1.0.bin "$0"/output.0.0.bin'
    ran = etconform("replay", "b", "--executor_command", shlex.join(["sh", "-c", spoil]))
    assert ran.status == 1 and "NEW FAILURE" in ran.output and "on command" in ran.output


def test_a_backends_own_executor_is_given_tensors(etconform):
    Path("own.py").write_text(OWN_EXECUTOR)
    plugin = ["--plugin=own.py", "-l", "own"]
    assert etconform("run", *plugin, "-f", "^operators/add$", "--artifact_dir=b").status == 0
    ran = etconform("replay", "b", *plugin)
    assert ran.status == 0 and "1 passed" in ran.output and "on eager" in ran.output, ran.output


def test_a_case_is_replayed_on_its_own_executor(etconform):
    own = 'Flow("own", cases={"operators/add": {"executor": Eager()}})'
    plugin = OWN_EXECUTOR.replace(".add(", ".sub(").replace('Flow("own", executor=Eager())', own)
    Path("own.py").write_text(plugin)
    assert etconform(*ADD[:1], *ADD[3:], "--plugin=own.py", "-lown", "--artifact_dir=b").status == 1
    ran = etconform("replay", "b", "--plugin=own.py")
    assert ran.status == 1 and "output mismatch (portable, on eager)" in ran.output, ran.output
    unknown = etconform("replay", "b")
    assert unknown.status == 2 and "Add its --plugin" in unknown.output


def test_a_damaged_or_partial_bundle_is_refused_by_name(etconform):
    assert etconform(*ADD, "--artifact_dir=good").status == 0
    header = Path("good/bundle.jsonl").read_text().splitlines()[0]
    damages = [
        ("program.pte", lambda path: path.write_bytes(path.read_bytes()[:-1]), "not as it was"),
        ("data.bin", Path.unlink, "No such file"),
        ("calls.json", lambda path: path.write_text("{}"), "not as it was"),
        ("bundle.jsonl", lambda path: path.write_text(header), "0 of its 1 cases"),
        ("bundle.jsonl", lambda path: path.write_text(path.read_text()[:-40]), ":2: damaged"),
        (
            "bundle.jsonl",
            lambda path: path.write_text(json.dumps({"bundle": 9})),
            "formats up to 6, not 9",
        ),
        ("bundle.jsonl", Path.unlink, "not a bundle"),
    ]
    for name, damage, message in damages:
        shutil.copytree("good", "bad", dirs_exist_ok=True)
        damage(next(Path("bad").rglob(name)))
        ran = etconform("replay", "bad")
        assert ran.status == 2 and name in ran.output and message in ran.output, ran.output


def test_a_bundle_does_not_overwrite_other_files(etconform):
    Path("mine/programs").mkdir(parents=True)
    ran = etconform(*ADD, "--artifact_dir=mine")
    assert ran.status == 2 and "holds other files" in ran.output and Path("mine/programs").exists()


@pytest.mark.parametrize(
    ("script", "status", "result", "stage"),
    [
        ('"$1" "$2"', 0, "SUCCESS", "compare"),
        ("echo no such delegate; exit 10", 1, "PTE_LOAD_FAIL", "load"),
        ('"$1" "$2"; rm "$2"/output.1.txt; exit 11', 1, "PTE_RUN_FAIL", "run"),
        ('"$1" "$2"; exit 11', 1, "PTE_RUN_FAIL", "run"),
        ("kill -SEGV $$", 1, "CRASH", "load"),
        ('touch "$2"/loaded; exit 134', 1, "CRASH", "run"),
        ("echo no device; exit 1", 2, "UNKNOWN_FAIL", "load"),
        ('touch "$2"/loaded', 2, "UNKNOWN_FAIL", "run"),
        ('"$1" "$2"; : > "$2"/output.0.0.bin', 2, "UNKNOWN_FAIL", "load"),
    ],
)
def test_what_becomes_of_a_command(etconform, script, status, result, stage):
    ran = etconform(*ADD, "--executor_command", shlex.join(["sh", "-c", script, "sh", RUNNER]))
    [found] = ran.results().values()
    assert (ran.status, found["result"], found["stage"]) == (status, result, stage), ran.output


def test_the_adb_wrapper_carries_files_and_the_status(etconform, monkeypatch, tmp_path):
    """A folder stands in for the phone."""
    (tmp_path / "adb").write_text(
        f"""#!/bin/bash
        words=("${{@//\\/data\\/local\\/tmp/{tmp_path}}}")
        if [[ $1 == shell ]]; then exec sh -c "${{words[1]}}"; fi
        exec cp -R "${{words[@]:1}}"
        """
    )
    (tmp_path / "adb").chmod(0o755)
    (tmp_path / "runner").symlink_to(RUNNER)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    wrapper = shlex.join([str(Path(RUNNER).with_name("adb_run")), "/data/local/tmp/runner"])
    ran = etconform(
        *ADD, "-f", r"^operators/(add|softmax\[shape=\(\)\])$", "--executor_command", wrapper
    )
    assert {r["result"] for r in ran.results().values()} == {"SUCCESS", "PTE_RUN_FAIL"}, ran.output
    assert not list(tmp_path.glob("etconform-*"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--executor_command=no_such_program"], "a program that can be run"),
        (["--executor_command='"], "No closing quotation"),
        (["--executor=cpp", "-l", "coreml"], "built without CoreMLBackend"),
        (["--executor=cpp", "-l", "coreml_mil"], "the runner cannot"),
    ],
)
def test_wrong_use(etconform, flags, message):
    ran = etconform(*ADD, *flags)
    assert ran.status == 2 and message in ran.output, ran.output


def test_a_bundle_of_the_first_release_replays(etconform):
    ran = etconform("replay", str(Path(__file__).with_name("testdata") / "bundle-0.1.0"))
    assert ran.status == 0 and "1 passed, 0 failed" in ran.output
