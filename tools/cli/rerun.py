"""The commands that a result offers: to run it again, and to shrink it."""

import shlex
from pathlib import Path

from etconform.harness.cpu import NATIVE
from etconform.harness.plan import RunOptions


def command(options: RunOptions, verb: str, *words: str, program: str = "etconform") -> str:
    paths = [f"--plugin={path}" for path in options.plugins]
    if options.baseline_dir and verb != "reduce":
        paths.append(f"--baseline_dir={options.baseline_dir}")
    if options.require_sharp and verb != "reduce":
        paths.append("--require_sharp")
    return f"{program} {shlex.join([verb, *words, *paths, *flags(options)])}"


def flags(options: RunOptions) -> list[str]:
    """Those that can change a case's result."""
    values = {
        "seed": options.seed,
        "timeout": options.timeout and f"{options.timeout:g}",
        "memory_limit": options.memory_limit and f"{options.memory_limit:g}",
        "executor_command": shlex.join(options.executor_command),
        "segments": not options.segments and "off",
        "executor": options.executor == "cpp" and "cpp",
        "processor": list(options.processors) != [NATIVE] and ",".join(options.processors),
        "threads": ",".join(map(str, options.threads)),
    }
    return [
        *(f"--{name}={value}" for name, value in values.items() if value),
        *(f"--flow_option={key}={value}" for key, value in options.flow_options.items()),
        *(f"--{name}={value}" for name, value in options.limits.changed().items()),
        *["--memory_check"] * options.memory_check,
        *["--guard_extremes" if options.guard == "extremes" else "--guard"] * bool(options.guard),
        *["--stock"] * options.stock,
    ]


def positional(path: Path) -> str:
    """`Path` drops a leading `./`, without which `-name` is a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)
