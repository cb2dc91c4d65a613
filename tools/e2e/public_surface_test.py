"""What docs/architecture.md promises to keep, as of 1.0.0. A release may add to it, and no more."""

import ast
import dataclasses
import importlib
import inspect
import tomllib
from pathlib import Path

import pytest

import etconform
from etconform.harness import executor, flow
from etconform.harness.verdict import precision
from etconform.tools.cli import app

ROOT = Path(__file__).absolute().parents[2]

LIMITS = (
    "--min_rank=1 --max_rank=3 --min_size=1 --max_size=8 --max_elements=512 --max_scalar=4 "
    "--samples=2"
)
FILTER = "-f=x --filter=x"
CASES = f"{FILTER} --tier=smoke --tier=core --tier=broad --tier=full {LIMITS}"
FLOWS = "-b=a --backend=a -l=a --flow=a --plugin=p.py"
REPORTS = "-r=r.csv --report=r.csv --results=r.jsonl --junit=r.xml"
ISOLATION = (
    "-j=1 --jobs=1 --timeout=9 --memory_budget=9 --memory_limit=9 --start_method=fork "
    "--start_method=spawn --executor=python --executor=cpp --executor_command=true"
)
WORKERS = f"--flow_option=k=v --pack=2 --seed=1 --seed=random --stock {ISOLATION}"
# Each command with its positional arguments, and its flags.
COMMANDS = {
    "run operators patterns": f"{CASES} {FLOWS} {REPORTS} {WORKERS} --artifact_dir=d --shard=1/2 "
    "--resume --update_baseline --widen_baseline --baseline_dir=d",
    "check a.py b.py": f"{FILTER} {FLOWS} {REPORTS} {WORKERS} --artifact_dir=d --pte=a.pte "
    "--random_inputs=2",
    "list operators patterns": CASES,
    "flows": FLOWS,
    "reduce a.py": f"{FLOWS} {WORKERS} {LIMITS} -o=b.py --output=b.py --minutes=1",
    "fuzz": f"{FLOWS} {WORKERS} {LIMITS} --minutes=1 --baseline_dir=d --update_baseline",
    "compare a.py": f"{FLOWS} {WORKERS} {LIMITS} --reference=a --method=m --csv=c --html=h "
    "--keep=d --atol=1 --rtol=1",
    "replay d": f"-l=a --flow=a --plugin=p.py --baseline_dir=d {FILTER} {REPORTS} {ISOLATION}",
    "report a b": "--html=h --markdown=m --csv=c",
    "diff a b": "",
}
# What was added after 1.0.0.
ADDED = {
    "run": "--cache=d --cache_size=1 --failed=r --delegated --max_failures=1 --times=r --guard "
    "--processor=native --threads=2 --memory_check --segments=off --require_sharp --faults=off",
    "check m.pt2": "--cache=d --failed=r --max_failures=1 --ptd=w --inputs=i --min_sqnr=1",
    "fuzz -l a": "--corpus=d --cover=p --findings=d",
    "diff old new": "--shared",
    "coverage r": "",
    "baseline r": "--widen_baseline --baseline_dir=d --plugin=p.py",
    "fix a.py -o a.pte": "--flow=a --min_sqnr=1 --minutes=1",
    "triage r -o d": "--plugin=p.py --minutes=1",
    "llm m": "--flow=a --pte=a.pte --text=t",
    "processors": "",
}

REQUIRED = inspect.Parameter.empty
# For a default that is a function or is made anew.
SOME_DEFAULT = object()


def assert_takes(function, positional, keywords=()):
    """Every call that these parameters allowed still means the same."""
    found = inspect.signature(function).parameters
    by_place = [name for name, p in found.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
    assert by_place[: len(positional)] == list(positional)
    assert [name for name in found if name in keywords] == list(keywords)
    promised = positional | dict(keywords)
    for name, parameter in found.items():
        default = promised.get(name, SOME_DEFAULT)
        if default is SOME_DEFAULT:
            variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            assert variadic or parameter.default is not REQUIRED, name
        elif default is not REQUIRED:
            assert parameter.default == default, name


def required(names):
    return dict.fromkeys(names.split(), REQUIRED)


def optional(names, default=SOME_DEFAULT):
    return dict.fromkeys(names.split(), default)


@pytest.mark.parametrize(
    "changed",
    [
        lambda b, a=1, *, c=2: 0,
        lambda a, b=1: 0,
        lambda a, b=0, *, c=2: 0,
        lambda a, new=0, b=1, *, c=2: 0,
        lambda a, b=1, *, c=2, new: 0,
    ],
)
def test_only_an_addition_goes_unnoticed(changed):
    promise = {"a": REQUIRED, "b": 1}, {"c": 2}
    assert_takes(lambda a, b=1, new=0, *, newer=0, c=2: 0, *promise)
    with pytest.raises(AssertionError):
        assert_takes(changed, *promise)


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_and_flags(command):
    parser = app.parser()
    for flag in ["", *COMMANDS[command].split()]:
        words = [*command.split(), *filter(None, flag.split("=", 1))]
        words += ["-o", "b.py"] * command.startswith("reduce")
        assert parser.parse_known_args(words)[1] == [], flag
    if "--flow=" in COMMANDS[command] and not command.startswith("reduce"):
        assert parser.parse_known_args([*command.split(), "-l", "a", "b"])[1] == []


@pytest.mark.parametrize("command", ADDED)
def test_later_commands_and_flags(command):
    assert app.parser().parse_known_args([*command.split(), *ADDED[command].split()])[1] == []


def test_what_a_suite_is_written_with():
    from etconform import authoring

    names = (
        "Case Size Tier cases pairs varied tensor tensors weight indices between POSITIVE NONZERO"
    )
    assert set(names.split()) <= vars(authoring).keys()


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        app.parser().parse_args(["--version"])
    assert capsys.readouterr().out.strip() == etconform.__version__


def test_the_api():
    names = {"Flow", "Outcome", "Result", "UsageError", "assert_conforms", "check"}
    assert names <= set(etconform.__all__)
    assert etconform.Flow is flow.Flow and issubclass(etconform.UsageError, Exception)
    positional = required("model inputs") | {"flow": "xnnpack"}
    keywords = {
        "kwargs": None,
        "dynamic_shapes": None,
        "more_inputs": (),
        "calibration_inputs": None,
        "random_inputs": 0,
        "name": None,
    }
    assert_takes(etconform.check, positional, keywords)
    # Keywords are read first, so it gets as far as the model only with all of these.
    of_options = {"flow_options": None, "seed": 0, "timeout": 300, "stock": False, "segments": True}
    of_options |= {"processor": "native", "threads": [2], "memory_check": True, "min_sqnr": 20}
    with pytest.raises(etconform.UsageError, match="the model must be"):
        etconform.check(None, require_sharp=True, **of_options)
    # It hands its keywords on to `check`.
    assert_takes(etconform.assert_conforms, positional)
    *_, last = inspect.signature(etconform.assert_conforms).parameters.values()
    if last.kind != last.VAR_KEYWORD:
        assert_takes(etconform.assert_conforms, positional, keywords)


def test_a_result():
    attributes = optional(
        "params result stage blame error signature signal log executor input_sets delegated_ops "
        "undelegated_ops partitions packed tier artifact elements pte_bytes pte_sha256 outputs "
        "wider_bounds times standing baseline rerun shrink figure model subtest"
    )
    assert_takes(etconform.Result, required("case flow") | attributes)
    record = {"case": "c", "flow": "f", "result": "SUCCESS", "stage": "compare"}
    result = etconform.Result.from_json(record | {"outputs": [{}], "model": {"sqnr": 1}})
    for figures, names in (
        (result.outputs[0], "error_max error_mae snr budget_used weak quantization_snr"),
        (result.model, "delegated_share latency peak_memory_bytes sqnr cosine top1_agreement"),
    ):
        assert set(names.split()) <= dataclasses.asdict(figures).keys()


def test_outcomes():
    names = (
        "SUCCESS SUCCESS_UNDELEGATED SKIPPED QUANTIZE_FAIL LOWER_FAIL PTE_LOAD_FAIL PTE_RUN_FAIL "
        "OUTPUT_MISMATCH_FAIL UNKNOWN_FAIL CRASH TIMEOUT LOWERED_ONLY"
    )
    outcomes = [etconform.Outcome[name] for name in names.split()]
    assert [outcome.value for outcome in outcomes] == list(range(12))
    kinds = [[k for k in ("passed", "skipped", "failed") if getattr(o, k)] for o in outcomes]
    assert kinds == [["passed"]] * 2 + [["skipped"]] + [["failed"]] * 8 + [["skipped"]]


def test_a_flow():
    assert_takes(
        flow.Flow,
        required("name")
        | optional("partitioners quantizer", None)
        | {"precision": precision.NATIVE}
        | optional("executor wider_bounds")
        | {"min_sqnr": None}
        | optional("missing prepare shortcuts options")
        | optional("quantize lower serialize", None)
        | {"backend": ""}
        | optional("baselines tolerance partitions", None)
        | optional("cases")
        | optional("suite quantize_eager", None),
    )
    assert flow.Flow("f").executor == executor.PythonRuntime()
    assert_takes(flow.Missing, required("reason cure"))


def test_executors():
    assert_takes(executor.Executor, {})
    for method, parameters in {
        "load": "self program",
        "why_not": "self",
        "lacking": "self operators",
        "inputs_of_call": "self program call",
    }.items():
        assert_takes(getattr(executor.Executor, method), required(parameters))
        assert_takes(getattr(executor.PythonRuntime, method), required(parameters))
    assert executor.Executor.reads_graphs is False
    assert issubclass(executor.PythonRuntime, executor.Executor)
    assert_takes(executor.PythonRuntime, {"needs": None, "name": "python"} | optional("libraries"))
    more = {"lowered": None, "calls": (), "first_call": 0}
    assert_takes(executor.Program, required("path methods") | more)
    assert_takes(executor.Program.laid_out, required("self method inputs"))
    assert issubclass(executor.CannotRun, Exception)


def test_precisions():
    bits = {"NATIVE": 51, "FLOAT64": 51, "FLOAT32": 24, "FLOAT16": 11, "BFLOAT16": 8, "INT8": 24}
    for name in bits:
        found = getattr(precision, name)
        assert (found.name, found.bits) == (name.lower(), bits[name])
    assert_takes(precision.Precision, required("name bits tiny largest") | {"finite": False})
    assert_takes(precision.WiderBound, required("reason") | {"factor": 1, "absolute": 0})


def test_comparing_from_python():
    from etconform.devtools_compare import events, locate

    tolerance = optional("atol rtol", 1e-3)
    positional = required("model inputs flow") | optional("reference")
    assert_takes(locate.locate, positional, tolerance | {"keep": None})
    assert inspect.signature(locate.locate).parameters["reference"].default.name == "portable"
    assert_takes(events.open_inspector, required("etdump etrecord") | {"debug_buffer": None})
    assert_takes(events.compare_runs, required("runs") | tolerance)


def test_entry_points_and_the_pytest_plugin():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["scripts"]["etconform"] == "etconform.tools.cli.app:main"
    assert callable(importlib.import_module("etconform.tools.cli.app").main)
    assert project["entry-points"]["pytest11"]["etconform"] == "etconform.tools.pytest_plugin"
    extras = {"all", "arm", "coreml", "models", "openvino", "qnn", "test"}
    assert extras <= project["optional-dependencies"].keys()

    from etconform.tools import pytest_plugin
    from etconform.tools.api.pytest_runner import TestRunner

    pytest_plugin.pytest_addoption(parser := pytest.Parser(_ispytest=True))
    flags = [f"--etconform_{name}=x" for name in ("flow", "flow", "plugin", "results", "report")]
    assert parser.parse_known_and_unknown_args(flags)[1] == []
    assert hasattr(pytest_plugin, "test_runner")
    more = {"generate_random_test_inputs": True, "dynamic_shapes": None}
    assert_takes(TestRunner.lower_and_run_model, required("self model inputs") | more)


def test_the_bazel_macro():
    # Starlark's `def` is Python's.
    statements = ast.parse((ROOT / "tools/starlark/conformance.bzl").read_text()).body
    [macro] = (node for node in statements if getattr(node, "name", "") == "conformance_test")
    function = eval(f"lambda {ast.unparse(macro.args)}: None", {"JOBS": 1})
    assert_takes(
        function,
        required("name suite flow")
        | optional("plugin baseline_dir tier", None)
        | optional("jobs")
        | optional("args data deps tags", [])
        | {"timeout": "eternal"},
    )
    assert macro.args.kwarg
