"""Find what to keep out of the delegate, or in float, and write a program that is right."""

import argparse
import contextlib
import functools
import json
import shutil
import tempfile
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from etconform.harness import files
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.repair.record import Kept, Repair
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.reporting.formats import model_summary
from etconform.reporting.formats.console import describe
from etconform.reporting.report import aligned, printable
from etconform.tools.cli import flags, one_case, parsing
from etconform.tools.driver import execution
from etconform.tools.driver.execution import counted

_DEFAULT_OUTPUT = "model.pte"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    one_case.add_arguments(parser, "inputs", "random_inputs")
    flags.add(parser, "min_sqnr")
    flags.add_processors(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="OUT.pte",
        help=f"default: {_DEFAULT_OUTPUT}, unless that exists")  # fmt: skip
    add("--minutes", type=parsing.minutes, default=5.0,
        help="for trying fewer layers in float (default: %(default)g)")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    output = one_case.output(args.output, _DEFAULT_OUTPUT)
    if output.suffix != ".pte":
        raise UsageError(f"cannot write {output}: a program's name ends in .pte")
    named_case, flow, settings = one_case.chosen(args, [output])
    if settings.cpus[1:]:
        raise UsageError("fix takes one processor, and one count of threads")
    print(f"Running {printable(named_case.id)} with seed {settings.seed}.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        work = functools.partial(_work, named_case, settings, 60 * args.minutes, Path(folder))
        with contextlib.closing(runner.supervise(work, flow, settings)) as messages:
            repair = _follow(messages)
        if repair.after.internal_error:
            raise InternalError(repair.after.internal_error)
        if not repair.after.result.passed:
            if repair.after != repair.before:
                print(describe(repair.after))
            print(printable(f"{repair.obstacle} No program was written.".strip()))
            return execution.FINDING
        print(*map(printable, _lines(repair)), sep="\n")
        written = _write(Path(folder, str(repair.after.pte_sha256)), output)
        print(printable(f"Wrote {', '.join(map(str, written))}."))
    return execution.AS_EXPECTED


def _work(*arguments: Any) -> None:
    from etconform.harness.repair import fixing

    fixing.fix(*arguments)


def _follow(messages: runner.Messages) -> Repair:
    for message in messages:
        if isinstance(message, Repair):
            return message
        if isinstance(message, UsageError):
            raise message
        if isinstance(message, Result) and message.internal_error:
            raise InternalError(message.internal_error)
        print(describe(message).rstrip() if isinstance(message, Result) else message, flush=True)
    raise runner.Lost("it stopped", "")


def _write(folder: Path, output: Path) -> list[Path]:
    """Data files are named after the program. No file is replaced until all are copied."""
    [program], data = folder.glob("*.pte"), sorted(folder.glob("*.ptd"))
    copies = {output: program}
    for path in data:
        name = f"{output.stem}.{path.name}" if data[1:] else f"{output.stem}.ptd"
        one_case.check_beside(output.with_name(name), output)
        copies[output.with_name(name)] = path
    with contextlib.ExitStack() as drafts:
        for target, path in copies.items():
            shutil.copyfile(path, drafts.enter_context(files.replacing(target)))
    return list(copies)


def _lines(repair: Repair) -> Iterator[str]:
    if not (repair.kept_out or repair.in_float):
        yield "It passes as it is, so no node is kept out or in float."
        yield from model_summary.warnings(repair.after)
        return
    script = ["import etconform"]
    for kept, where, call in (
        (repair.in_float, "in float", "quantizer = etconform.keep_in_float(quantizer, {})"),
        (
            repair.kept_out,
            "out of the delegate",
            "partitioner = etconform.keep_out(partitioner, {})",
        ),
    ):
        if kept:
            yield f"\nKeep {counted(len(kept), 'node')} {where}:"
            yield from aligned([["", k.name, k.operator, k.place] for k in kept])
            script += textwrap.wrap(call.format(_names(kept)), 96, subsequent_indent="    ")
    yield "\nAdd these lines to your export script:"
    yield from (f"    {line}" for line in script)
    yield ""
    yield from aligned(list(_costs(repair)))
    yield "\n" + describe(repair.after).rstrip()
    yield from model_summary.warnings(repair.after)


def _names(kept: Sequence[Kept]) -> str:
    return json.dumps([one.name for one in kept])


def _costs(repair: Repair) -> Iterator[list[str]]:
    def row(title: str, figures: Sequence[Any], shown: Callable[[Any], str]) -> list[str]:
        return [title, *("-" if figure is None else shown(figure) for figure in figures)]

    sides = repair.before, repair.after
    stats = [side.model if side.pte_bytes else None for side in sides]
    yield ["", "before", "after"]
    yield row("delegated", [s and s.delegated_share for s in stats], model_summary.share)
    yield row("partitions", [len(s.partitions) if s.pte_bytes else None for s in sides], str)
    yield row("latency", [s and s.latency for s in stats], lambda time: f"{time * 1e3:.3g} ms")
    yield row("size", [side.pte_bytes for side in sides], model_summary.size)
    if repair.unseen_sqnrs and repair.quantized_shares:
        yield row("weights quantized", repair.quantized_shares, model_summary.share)
        title = f"SQNR on {counted(repair.unseen, 'unseen input set')}"
        yield row(title, repair.unseen_sqnrs, "{:.1f} dB".format)
