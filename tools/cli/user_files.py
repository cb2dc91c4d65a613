"""The flags that name a user's own files, for `check`, `compare` and `reduce`."""

import argparse
from dataclasses import replace
from pathlib import Path

from etconform.harness.authoring import saved_program
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.authoring.saved_program import SavedProgram
from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError
from etconform.tools.cli import parsing

ModelFile = CaseFile | SavedProgram


def add_arguments(parser: argparse.ArgumentParser, pte_help: str) -> None:
    add = parser.add_argument
    add("--pte", type=Path, metavar="FILE", help=pte_help)
    add("--ptd", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help="the data files of --pte")  # fmt: skip
    add_inputs(parser)


def add_inputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--inputs", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help="call the model with these: .npz, .safetensors or .npy")  # fmt: skip


def add_summary(
    parser: argparse.ArgumentParser,
    bound_help: str = "fail if quantizing leaves an output with a lower SQNR",
) -> None:
    parser.set_defaults(summarize=True)
    parser.add_argument(
        "--min_sqnr", type=parsing.bounded(float, -1000, 1000), metavar="DB", help=bound_help
    )


def is_model(word: str) -> bool:
    return word.endswith((".py", saved_program.SUFFIX))


def take_models(args: argparse.Namespace) -> list[str]:
    """`--inputs` takes every word that follows it, so `--inputs a.npz model.pt2` needs mending."""
    taken: list[str] = []
    for paths in (args.ptd, args.inputs):
        taken += filter(is_model, map(str, paths[1:]))
        paths[1:] = [path for path in paths[1:] if not is_model(str(path))]
    return taken


def model_file(path: Path, args: argparse.Namespace) -> ModelFile:
    flag = {".pte": "--pte", ".ptd": "--ptd", ".npz": "--inputs", ".npy": "--inputs"}.get(
        path.suffix
    )
    if flag:
        raise UsageError(f"{path} goes after {flag}. The model is a .py or .pt2 file")
    kind = SavedProgram if path.suffix == saved_program.SUFFIX else CaseFile
    return kind(path, vars(args).get("random_inputs", 0))


def with_inputs(named_case: NamedCase, args: argparse.Namespace) -> NamedCase:
    more = vars(args).get("random_inputs", 0)
    return replace(named_case, input_files=tuple(args.inputs), random_inputs=more)


def readable(args: argparse.Namespace) -> list[Path]:
    """All the files that the flags name."""
    if args.ptd and not args.pte:
        raise UsageError("--ptd names the data files of a program: name that with --pte")
    paths = [*filter(None, [args.pte]), *args.ptd, *args.inputs]
    for path in paths:
        try:
            path.open("rb").close()
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return paths


def as_flags(args: argparse.Namespace) -> list[str]:
    named = {"pte": filter(None, [args.pte]), "ptd": args.ptd, "inputs": args.inputs}
    return [f"--{flag}={path}" for flag, paths in named.items() for path in paths]
