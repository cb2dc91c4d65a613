"""Segments through the commands: flags, bundles, a user's own program, and `compare`."""

import subprocess
import sys
from pathlib import Path

MISREAD = (Path(__file__).parent / "testdata/manual/net.py").read_text()
NETWORK = MISREAD.partition("def flow")[0]
WITHOUT_TORCH = """
import sys
class Refuse:
    def find_spec(self, name, *rest):
        assert name != "torch", "torch was imported"
sys.meta_path.insert(0, Refuse())
from etconform.tools.cli.app import main
main()
"""


def test_a_replay_is_as_sharp_with_no_torch(etconform):
    Path("net.py").write_text(MISREAD)
    ran = etconform("check", "net.py", "--artifact_dir=b")
    assert ran.status == 1 and "segment aten::linear in 1 (" in ran.output, ran.output
    for flags in ([], ["--executor=cpp"]):
        replay = [sys.executable, "-c", WITHOUT_TORCH, "replay", "b", *flags]
        again = subprocess.run(replay, capture_output=True, text=True)
        assert again.returncode == 1 and "segment aten::linear in 1 (" in again.stdout, again
    assert etconform("replay", "b", "--segments=off").status == 0
    weak = etconform("replay", "b", "--segments=off", "--require_sharp")
    assert weak.status == 1 and "WEAK PASS" in weak.output
    next(Path("b").rglob("cut0/data.bin")).write_bytes(b"")
    assert etconform("replay", "b").status == 2


def test_a_users_program_is_sharp_only_if_ours_agrees(etconform):
    Path("net.py").write_text(NETWORK)
    Path("wrong.py").write_text(MISREAD)
    etconform("check", "net.py", "-l", "xnnpack", "--segments=off", "--artifact_dir=right")
    etconform("check", "wrong.py", "--segments=off", "--artifact_dir=wrong")

    def check(folder, *flags):
        program = next(Path(folder).rglob("program.pte"))
        return etconform("check", "net.py", f"--pte={program}", "--require_sharp", *flags)

    assert check("right").status == 0
    ran = check("right", "-l", "portable")
    assert ran.status == 1 and "WEAK PASS" in ran.output and "cannot be cut" in ran.output
    ran = check("wrong")
    assert ran.status == 1 and "is not this model's program" in ran.output, ran.output


def test_compare_names_the_layer_that_only_its_segment_shows(etconform):
    Path("net.py").write_text(MISREAD)
    ran = etconform("compare", "net.py")
    culprit = "aten::linear in layer 1 (Linear) (net.py:"
    assert ran.status == 1 and culprit in ran.output.splitlines()[-1], ran.output
    assert "flatc" not in ran.output and "There is no ETDump" not in ran.output
