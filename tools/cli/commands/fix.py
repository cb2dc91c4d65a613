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

from etconform.harness import files, units
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.repair.record import Kept, Repair
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.units import counted
from etconform.reporting.formats import model_summary
from etconform.reporting.formats.console import describe
from etconform.reporting.report import aligned, printable
from etconform.tools.cli import flags, one_case, parsing
from etconform.tools.driver import execution

_DEFAULT_OUTPUT = "model.pte"
# A repair that is so many times as slow is warned of.
_FAR_SLOWER = 1.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    one_case.add_arguments(parser, "inputs", "random_inputs")
    flags.add(parser, "min_sqnr")
    flags.add_quality(parser)
    flags.add_processors(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="OUT.pte",
        help=f"default: {_DEFAULT_OUTPUT}, unless that exists")  # fmt: skip
    add("--minutes", type=parsing.minutes, default=5.0,
        help="for trying smaller and faster repairs (default: %(default)g)")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    output = one_case.output(args.output, _DEFAULT_OUTPUT)
    if output.suffix != ".pte":
        raise UsageError(f"cannot write {output}: a program's name ends in .pte")
    named_case, flow, settings = one_case.chosen(args, [output])
    if settings.cpus[1:]:
        raise UsageError("fix takes one processor, one runtime, and one count of threads")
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
    for kept, where in ((repair.in_float, "in float"), (repair.kept_out, "out of the delegate")):
        if kept:
            yield f"\nKeep {counted(len(kept), 'node')} {where}:"
            yield from aligned([["", k.name, k.operator, k.place] for k in kept])
    for kept, latency in repair.slower:
        names = ", ".join(one.name for one in kept)
        yield f"Keeping out {names} mends it too, and is no faster: {units.duration(latency)}."
    yield "\nAdd these lines to your export script:"
    yield textwrap.indent("\n".join(_script(repair)), "    ")
    yield ""
    yield from aligned(list(_costs(repair)))
    yield "\n" + describe(repair.after).rstrip()
    yield from model_summary.warnings(repair.after)
    before, after = (side.model and side.model.latency for side in (repair.before, repair.after))
    if before and after and after >= _FAR_SLOWER * before:
        yield (
            f"Warning: The repaired program is {after / before:.1f} times as slow on this machine. "
            "A change to the model that avoids the fault may cost less."
        )


def _script(repair: Repair) -> list[str]:
    """ExecuTorch's own lines, wherever they give this program."""
    lines, needs_ours = [], False
    for kept, stock, call in (
        (repair.in_float, repair.float_code, "quantizer = etconform.keep_in_float(quantizer, {})"),
        (
            repair.kept_out,
            repair.partitioner_code,
            "partitioner = etconform.keep_out(partitioner, {})",
        ),
    ):
        if kept:
            needs_ours |= not stock
            lines.append(
                stock or textwrap.fill(call.format(_names(kept)), 96, subsequent_indent="    ")
            )
    return ["import etconform", *lines] if needs_ours else lines


def _names(kept: Sequence[Kept]) -> str:
    return json.dumps([one.name for one in kept])


def _costs(repair: Repair) -> Iterator[list[str]]:
    def row(title: str, figures: Sequence[Any], shown: Callable[[Any], str]) -> list[str]:
        return [title, *("-" if figure is None else shown(figure) for figure in figures)]

    sides = repair.before, repair.after
    stats = [side.model if side.pte_bytes else None for side in sides]
    yield ["", "before", "after"]
    yield row("delegated", [s and s.delegated_work for s in stats], units.share)
    yield row("partitions", [len(s.partitions) if s.pte_bytes else None for s in sides], str)
    yield row("latency", [s and s.latency for s in stats], units.duration)
    yield row("size", [side.pte_bytes for side in sides], units.size)
    for title, name, shown in (
        ("top-1", "top1_agreement", units.share),
        ("worst metric", "metric_worst", "{:.6g}".format),
    ):
        if any(figures := [s and getattr(s, name) for s in stats]):
            yield row(title, figures, shown)
    if repair.unseen_sqnrs and repair.quantized_shares:
        yield row("weights quantized", repair.quantized_shares, units.share)
        title = f"SQNR on {counted(repair.unseen, 'unseen input set')}"
        yield row(title if repair.unseen else "SQNR", repair.unseen_sqnrs, "{:.1f} dB".format)
