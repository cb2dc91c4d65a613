"""Every way in, with the faults that reach it."""

import contextlib
import io
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

import etconform
from etconform.harness import machine
from etconform.harness.executors import served
from etconform.tools.e2e.planted import faults
from etconform.tools.e2e.planted.scene import ARM, DISARM, Ran, Step

# In the folder of the faults, since it takes a while to make.
LANGUAGE_MODEL = "tiny"


@dataclass(frozen=True)
class Way:
    """`says_all_is_well` is for a command whose exit status is not about the model."""

    steps: Sequence[Step]
    reached_by: Sequence[str]
    says_all_is_well: Callable[[Ran], bool] = lambda ran: ran.status == 0
    warns: str = ""

    @property
    def words(self) -> list[str]:
        return [word for step in self.steps if isinstance(step, str) for word in shlex.split(step)]


def _deaths(places: str) -> list[str]:
    return [f"death_in_{place}" for place in places.split()]


def _saying(pattern: str) -> Callable[[Ran], bool]:
    return lambda ran: bool(re.search(pattern, ran.output))


def _api() -> Ran:
    inputs = (torch.randn(2, 4),)
    try:
        etconform.assert_conforms(
            torch.nn.Linear(4, 3), inputs, faults.FLOWS[0], more_inputs=[inputs]
        )
    except AssertionError as error:
        return Ran(1, str(error))
    return Ran(0)


def _pytest() -> Ran:
    words = "test_it.py -p etconform.tools.pytest_plugin -p no:cacheprovider --rootdir=. -s"
    # With the same file each time, the flow's process is kept.
    plugin = f"--etconform_plugin={Path(os.environ[faults.FOLDER], 'plugin.py')}"
    words += " --import-mode=importlib --etconform_flow=planted"
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = pytest.main([*words.split(), plugin])
    return Ran(status or "1 passed" not in output.getvalue(), output.getvalue())


def _save_inputs() -> None:
    import numpy as np

    np.save("x.npy", np.ones((2, 4), np.float32))


def _link_language_model() -> None:
    for path in Path(os.environ[faults.FOLDER]).glob(f"{LANGUAGE_MODEL}*"):
        Path(path.name).symlink_to(path)


_CALLS = ["always", "once", "on_a_later_call", "in_a_lone_program"]
_RUNNING = [*_CALLS, *_deaths("load run compare")]
_LOWERING = _deaths("export lower serialize")
_ALL = [*_RUNNING, *_deaths("build reference"), *_LOWERING]
_CHECK, _FOLDER = "check one/m.py -l planted", "run ./one -l planted"
_STORED = f"{_FOLDER} --results=r.jsonl"
_OPERATOR = "run operators -f ^operators/add$ -l planted --cache=cache"
_LLM = f"llm {LANGUAGE_MODEL} --text=text.txt --max_tokens=8"
_LLM_PROGRAM = f"{_LLM} --pte={LANGUAGE_MODEL}.pte"
_LLM_HEARING = "llm {0} --pte={0}.pte --audio={0}.flac --max_tokens=4 --max_wer=9".format(
    f"{LANGUAGE_MODEL}_whisper"
)
_EXPLORING = ["on_a_later_call", "on_a_later_load", "at_another_size"]
_EXAMPLE_CACHED = "check example/m.py -l planted --cache=cache"
_SERVER = shlex.join([sys.executable, str(served.SCRIPT)])
_KEPT_ALIVE = f"--keep_alive --executor_command={shlex.quote(_SERVER)}"
_ON_LOADS = ["once", "on_a_later_load"]

WAYS = {
    "check": Way([_CHECK], [*_ALL, *_deaths("outputs limits quality timing")]),
    "one example": Way(["check example/m.py -l planted"], [*_EXPLORING, *_deaths("loads")]),
    "screened calls": Way(["check screened.py -l planted"], _EXPLORING),
    "screened quantized calls": Way(["check screened.py -l planted_int8"], _EXPLORING),
    "screened calls with state": Way(["check screened_counts.py"], ["on_a_later_call"]),
    "one example in a folder": Way(["run ./example -l planted"], _EXPLORING),
    "one example from the cache": Way([_EXAMPLE_CACHED, ARM, _EXAMPLE_CACHED], _EXPLORING),
    "one example in a bundle": Way(
        ["check example/m.py -l planted --artifact_dir=bundle", ARM, "replay bundle"], _EXPLORING
    ),
    "one example and its program": Way(
        ["fix example/m.py -l planted -o m.pte", ARM, "check example/m.py --pte=m.pte"], _EXPLORING
    ),
    "noise": Way(
        ["check noisy.py -l planted"], ["once", "after_another_program", *_deaths("noise")]
    ),
    "noise in a bundle": Way(
        ["check noisy.py -l planted --artifact_dir=bundle", ARM, "replay bundle"],
        ["after_another_program"],
    ),
    "a soak": Way(
        ["run mine -l planted -f size=2 --soak --forms=off"],
        ["after_many_calls", "on_a_later_load", "after_another_program", *_deaths("soak")],
    ),
    "quantized": Way(
        ["check deep.py -l planted_int8"],
        ["once", "after_another_program", *_deaths("quantize segments a_cut_copy")],
    ),
    # Only a cut copy has several outputs. The model's own program is right, so its pass is weak.
    "sharp": Way(["check deep.py -l planted_int8 --require_sharp"], ["in_a_shared_program"]),
    "the users export": Way(["check exports.py"], [*_CALLS, *_deaths("lower run")]),
    "state": Way(["check counts.py"], [*_CALLS, "after_another_program", *_deaths("state")]),
    "a finished program": Way(
        ["fix one/m.py -l planted -o m.pte", ARM, "check one/m.py --pte=m.pte"],
        [*_RUNNING, *_deaths("signature")],
    ),
    "data files": Way(
        ["fix apart.py -o m.pte", ARM, "check apart.py --pte=m.pte --ptd m.ptd"], ["once"]
    ),
    "given inputs": Way(
        [_save_inputs, f"{_CHECK} --inputs x.npy --random_inputs=1"], ["on_a_later_call"]
    ),
    "a suite": Way(["run mine -l planted -f size=2 --forms=off"], [*_ALL, *faults.ERRORS]),
    "a search for forms": Way(["run mine -l planted -f size=2"], [*_ALL, *faults.ERRORS]),
    "another form": Way(
        [r"run operators -l planted -f '^operators/add\[in_form=batch_one]$'"], _CALLS
    ),
    "a folder": Way([_FOLDER], _ALL),
    "a batch": Way(["run ./three -l planted --pack=3"], [*_ALL, "after_another_program"]),
    "a pack": Way(
        ["run generated -l planted -f 'abs.default.dtype=float32,sample=[0-2]]'"],
        [*_ALL, "after_another_program", "in_a_shared_program"],
    ),
    "an empty cache": Way([f"{_CHECK} --cache=cache"], _ALL),
    "the cache": Way(
        [f"{_CHECK} --cache=cache", ARM, f"{_CHECK} --cache=cache"], [*_RUNNING, *_deaths("build")]
    ),
    "a suite from the cache": Way([_OPERATOR, ARM, _OPERATOR], _RUNNING),
    "resume": Way([_STORED, DISARM, f"{_STORED} --resume"], [*_RUNNING, *_LOWERING]),
    "replay": Way([f"{_FOLDER} --artifact_dir=bundle", ARM, "replay bundle"], _RUNNING),
    "replay of a folder with a suite's name": Way(
        ["run ./models -l planted --seed=1 --artifact_dir=bundle", ARM, "replay bundle"], ["once"]
    ),
    "another processor": Way(
        [f"{_CHECK} --processor native x86-sse4"], [*_ALL, "on_another_runtime", "on_a_later_load"]
    ),
    "threads": Way([f"{_CHECK} --threads 1 2"], [*_ON_LOADS, *_deaths("repeats")]),
    "the memory check": Way(
        [f"{_CHECK} --memory_check"], ["once", "on_another_runtime", *_deaths("memory")]
    ),
    "the C++ runner": Way([f"{_CHECK} --executor=cpp"], _CALLS),
    "a command": Way([f"{_CHECK} --executor_command=./runner"], _CALLS),
    "a command kept alive": Way([f"{_CHECK} {_KEPT_ALIVE}"], [*_CALLS, "on_a_later_load"]),
    "another runtime": Way(
        [f"{_CHECK} --runtime {machine.version('executorch')} {shlex.quote(sys.executable)}"],
        [*_RUNNING, "on_another_runtime"],
    ),
    "spawned workers": Way(
        ["run ./three -l planted --start_method=spawn"],
        ["once", "after_another_program", *_deaths("lower run")],
    ),
    "lowering alone": Way([f"{_CHECK} --lower_only"], _LOWERING),
    "the API": Way([_api], [*_ALL, "on_a_later_load"]),
    "pytest": Way([_pytest], _ALL),
    "llm": Way(
        [_link_language_model, f"{_LLM} -l planted --static --custom_ops --context=4"],
        _deaths("lower"),
        warns="InitializedMutableBufferPass",
    ),
    "llm with a program": Way(
        [_link_language_model, _LLM_PROGRAM],
        [*_RUNNING, "on_a_later_load", *_deaths("build reference timing language")],
    ),
    "llm over a text": Way(
        [_link_language_model, f"{_LLM_PROGRAM} --max_tokens=40"], ["after_many_calls"]
    ),
    "llm's limits": Way(
        [
            _link_language_model,
            f"{_LLM_PROGRAM} --cost_only --max_kl=1e-4 --min_top1=1 --max_perplexity_ratio=1.01",
        ],
        ["always", "on_a_later_load", *_deaths("language")],
    ),
    "llm with a recording and a quantized program": Way(
        [_link_language_model, _LLM_HEARING],
        ["once", "on_a_later_load", *_deaths("language segments")],
        warns="Raise --max_tokens",
    ),
    "fix": Way(["fix one/m.py -l planted"], ["always", "once", *_deaths("lower run")]),
    "profile": Way(
        ["profile one/m.py -l planted"], ["always", "once", "on_a_later_load", *_deaths("profile")]
    ),
    "profile of a finished program": Way(
        ["fix one/m.py -l planted -o m.pte", ARM, "profile one/m.py --pte=m.pte"], ["once"]
    ),
    "profile of a program alone": Way(
        ["fix one/m.py -l planted -o m.pte", ARM, "profile m.pte"], _deaths("load run")
    ),
    "profile against a program": Way(
        ["fix one/m.py -l planted -o m.pte", ARM, "profile m.pte --against=m.pte"],
        _deaths("run"),
        lambda ran: "not timed" not in ran.output,
    ),
    "compare": Way(["compare one/m.py -l planted"], ["always", "once", *_deaths("run")]),
    "reduce": Way(
        ["reduce one/m.py -l planted --minutes=0.001"],
        ["always", "once"],
        _saying("nothing to shrink"),
    ),
    "fuzz": Way(["fuzz -l planted --minutes=0.001"], ["once"]),
    "triage": Way(
        [_STORED, "triage r.jsonl one --minutes=0.001"], ["once"], _saying("No case failed")
    ),
    "report": Way([_STORED, "report r.jsonl"], ["once"], _saying(r"\b0 failed")),
    "diff": Way(
        [f"{_FOLDER} --results=old.jsonl", ARM, _STORED, "diff old.jsonl r.jsonl"],
        ["once", *_deaths("run")],
    ),
}
# They judge nothing, and tell of no result.
OTHER_COMMANDS = {"list", "flows", "processors", "coverage", "baseline"}

# Two runs that differ by one of these share no result. The rest have a way of their own.
OPTIONS = {
    "seed": "--seed=1",
    "flow_options": "--flow_option=per_op_mode=true",
    "limits": "--max_size=8",
    "stock": "--stock",
    "guard": "--guard",
    "segments": "--segments=off",
    "explore": "--explore=off",
    "soak": "--soak",
    "runtime_options": "--runtime_option=weight_cache_enabled=false",
    "min_sqnr": "--min_sqnr=-5",
    "min_metric": "--min_metric=-1e9",
    "min_top1": "--min_top1=0",
    "lower_only": "--lower_only",
    "executor": "--executor=cpp",
    "executor_command": "--executor_command=./runner",
    "keep_alive": _KEPT_ALIVE,
    "runtime": f"--runtime={shlex.quote(sys.executable)}",
    "processor": "--processor=x86-sse4",
    "threads": "--threads=2",
    "memory_check": "--memory_check",
    "pack": "--pack=1",
    "timeout": "--timeout=200",
    "memory_limit": "--memory_limit=5",
    "faults": "--faults=off",
    "plugins": "--plugin=other_plugin.py",
}
WAYS |= {
    flag: Way([f"{_FOLDER} {flag}"], ["once"])
    for flag in (*OPTIONS.values(), "--baseline_dir=.")
    if not any(flag.split()[0].partition("=")[0] in " ".join(way.words) for way in WAYS.values())
}
