"""The share of XNNPACK's passes, partitioner, operators and quantizer that a suite runs.

It measures our written suites, and the operator tests of the suite in ExecuTorch's wheel.
"""

import argparse
import ast
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import coverage

from etconform.harness import machine
from etconform.harness.workers import reach
from etconform.tools.benchmarks.dead_code import DEAD
from etconform.tools.benchmarks.measure import ETCONFORM, measure
from etconform.tools.driver import catalog

_PARTS = ("_passes", "partition", "operators", "quantizer")
_PACKAGES = [f"executorch.backends.xnnpack.{part}" for part in _PARTS]
_SUITES = ("operators", "patterns", "transformers")
_STATIC, _DYNAMIC = (f"xnnpack_{kind}_int8_per_channel" for kind in ("static", "dynamic"))
# Code that only a flow's options reach, with cases that must pass under them.
_CONFIGURATIONS = [
    ("xnnpack", "lowering=to_backend", "mlp|gated_mlp|linear"),
    ("xnnpack", "lowering=passes bfloat16=true packed_weights=false", "sdpa|addmm|mm"),
    (_STATIC, "modules=part1 module_types=Linear operators=mul per_op_mode=true", "classifier"),
    (_DYNAMIC, "precisions=dynamic+float", "mlp"),
    (_STATIC, "qat=true", r"norm_folding\[layer=conv2d\]"),
]


def ours(folder: Path) -> Iterator[Path]:
    run = [
        *ETCONFORM,
        "run",
        *_SUITES,
        "--tier=full",
        "--faults=off",
        "--forms=off",
        f"--report={os.devnull}",
    ]
    run += [f"--cover={package}" for package in _PACKAGES]
    for flow in catalog.Flows().named([], ["xnnpack"]):
        path = folder / flow.name
        measure(
            [*run, f"--cover_file={path}", f"--flow={flow.name}", "--lower_only"], folder, (0, 1)
        )
        yield path
    for number, (name, options, cases) in enumerate(_CONFIGURATIONS):
        path = folder / f"options{number}"
        flags = [f"--flow_option={option}" for option in options.split()]
        flags += [f"--flow={name}", f"--filter=^(operators|patterns)/({cases})$"]
        # With no shortcuts, as the peer has none.
        flags += ["--stock"]
        # The baselines are those of other options, so what is delegated may differ.
        output = measure([*run, f"--cover_file={path}", *flags], folder, (0, 1)).output
        if not re.search(r"(?m)^[1-9]\d* passed, 0 failed, 0 skipped", output):
            sys.exit(f"With {options}, not every case passed:\n{output[:3000]}")
        yield path


def peer(folder: Path, every: int) -> Path:
    module, path = f"{__package__}.peer_reach", folder / "peer"
    command = [sys.executable, "-m", module, str(path), str(every)]
    print("peer:", measure([*command, *_PACKAGES], folder).output.splitlines()[-1])
    return path


def report(name: str, data_files: Sequence[Path]) -> None:
    measurement = coverage.Coverage(None, config_file=False)
    for path in data_files:
        data = coverage.CoverageData(path)
        data.read()
        measurement.get_data().update(data)
    total, missed, dead = Counter[str](), Counter[str](), 0
    unseen = set(DEAD)
    for part, package in zip(_PARTS, _PACKAGES, strict=True):
        for file in reach.files_of(package):
            _, statements, _, missing, _ = measurement.analysis2(file)
            total[part] += len(statements)
            missed[part] += len(missing)
            for function, lines in _bodies(Path(file)):
                if function in DEAD:
                    unseen.discard(function)
                    if not (inside := set(lines) & set(statements)) <= set(missing):
                        sys.exit(f"{name} ran {function}, which is listed as dead.")
                    dead += len(inside)
    if unseen:
        sys.exit(
            f"These are listed as dead, and this release lacks them: {' '.join(sorted(unseen))}"
        )
    ran, whole = total.total() - missed.total(), total.total()
    print(f"{name}: {ran} of {whole} statements, {ran / whole:.1%}")
    print("  " + ", ".join(f"{part} {1 - missed[part] / total[part]:.1%}" for part in _PARTS))
    print(f"  without the {dead} that are dead: {ran / (whole - dead):.1%}")


def _bodies(file: Path) -> Iterator[tuple[str, range]]:
    """Each function and method, as `module.Class.method`, with the lines of its body."""
    for top in ast.parse(file.read_text()).body:
        is_class = isinstance(top, ast.ClassDef)
        owner = f"{file.stem}.{top.name}" if isinstance(top, ast.ClassDef) else file.stem
        for node in ast.iter_child_nodes(top) if is_class else [top]:
            if isinstance(node, ast.FunctionDef):
                yield f"{owner}.{node.name}", range(node.body[0].lineno, (node.end_lineno or 0) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for side in ("--ours", "--peer"):
        parser.add_argument(side, type=Path, nargs="+", metavar="FILE",
                            help="data files that exist already")  # fmt: skip
    parser.add_argument("--peer_every", type=int, default=0, metavar="N",
                        help="a sample: one model from one test function in N")  # fmt: skip
    args = parser.parse_args()
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    for path in (*(args.ours or ()), *(args.peer or ())):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    print(f"executorch {machine.version('executorch')}")
    with tempfile.TemporaryDirectory() as folder:
        report("etconform", args.ours or list(ours(Path(folder))))
        report("peer", args.peer or [peer(Path(folder), args.peer_every)])
    print("Dead code:")
    for function, reason in DEAD.items():
        print(f"  {function}: {reason}")


if __name__ == "__main__":
    main()
