"""XNNPACK's weight cache has a fault, which shows whether an option reached the runtime."""

import sys
from pathlib import Path

import pytest

from etconform.backends import xnnpack
from etconform.harness.executors import cpp_runner

TIED = Path(xnnpack.__file__).with_name("faults") / "weight_cache_ignores_scales.py"
CHECK = "check", str(TIED), "-l", "xnnpack_static_int8_per_tensor", "--segments=off", "--faults=off"
OFF, KEY = "--runtime_option=weight_cache_enabled=false", "XnnpackBackend.weight_cache_enabled"
RUNNER = cpp_runner.find()
# A command that was written before there were options.
OLD = f"""
import os, subprocess, sys
os.remove(sys.argv[1] + "/options.txt")
sys.exit(subprocess.call([{RUNNER!r}, sys.argv[1]]))
"""


@pytest.mark.parametrize(
    "how", ["--executor=python", "--executor=cpp", f"--executor_command={RUNNER}"]
)
def test_each_executor_has_the_phones_settings_unless_told_otherwise(etconform, how):
    for flags, is_on in (([], True), ([OFF], False)):
        ran = etconform(*CHECK, how, *flags, "--results=r.jsonl")
        assert ran.status == is_on and ran.results()[TIED.stem]["runtime_options"][KEY] == is_on
    ran = etconform(*CHECK, how, "--runtime_option=weight_cash=false")
    assert ran.status == 2 and "has no option weight_cash" in ran.output


def test_a_bundle_carries_them(etconform):
    assert etconform(*CHECK, OFF, "--artifact_dir=bundle").status == 0
    assert etconform("replay", "bundle").status == 0
    assert etconform("replay", "bundle", "--runtime_option=weight_cache_enabled=true").status == 1


def test_a_command_that_ignores_them_is_not_said_to_have_set_them(etconform):
    Path("old.py").write_text(OLD)
    old = f"--executor_command={sys.executable} old.py"
    assert not etconform(*CHECK, old, "--results=r.jsonl").results()[TIED.stem]["runtime_options"]
    ran = etconform(*CHECK, old, OFF)
    assert ran.status == 2 and "did not set the options" in ran.output
