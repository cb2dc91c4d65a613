"""A run's settings: one frozen value, passed down."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness.cpu import DEFAULT, Cpu


@dataclass(frozen=True)
class Cache:
    """
    Attributes:
        started: When the run began, in nanoseconds. A file that has changed since is in doubt.
        setting: A digest of the environment and the options.
        facts: What loading the flows and the suites rested on.
    """

    folder: Path
    most_bytes: int
    started: int
    setting: str
    facts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Settings:
    """
    Attributes:
        timeout: Seconds for one case.
        memory_limit: Bytes for one case's process. None leaves it to the operating system.
        stock: Whether to leave torch and ExecuTorch untouched by `shortcuts`.
        pte: A program to judge, in place of the one that the flow would make.
        start_method: How workers start: "fork", or "spawn" where forking is unsafe.
        pack: The most samples in one program.
        blame: Whether to ask the layers beneath a failure whose fault it is.
        explain: Whether to put it down to known faults, once it has its blame.
        artifact_dir: The replay bundle that programs are stored in.
        summarize: Whether each case is a user's own model, whose figures and warnings are wanted.
        min_sqnr: With `summarize`, a bound on every call, in place of the flow's own.
        model_jobs: How many of the `jobs` may be whole models.
        segments: Whether to judge a deep network in segments too.
        ptd: The data files of `pte`.
        cpus: A program is lowered once, and has a result on each of these.
        repeat: Whether to run each program again, and require the same outputs.
        memory_check: Whether to run it again with its tensors poisoned and fenced.
        cache: The store of prepared programs. A case or a flow made from another must not use it.
    """

    seed: int = 0
    jobs: int = 1
    timeout: float = 300.0
    memory_limit: int | None = None
    stock: bool = False
    pte: Path | None = None
    start_method: str = "fork" if sys.platform == "linux" else "spawn"
    pack: int = 32
    blame: bool = True
    artifact_dir: Path | None = None
    model_jobs: int = 1
    segments: bool = True
    summarize: bool = False
    min_sqnr: float | None = None
    ptd: tuple[Path, ...] = ()
    cpus: tuple[Cpu, ...] = (DEFAULT,)
    repeat: bool = False
    memory_check: bool = False
    explain: bool = True
    cache: Cache | None = None

    @property
    def stores_programs(self) -> bool:
        return bool(self.artifact_dir or self.cache)

    def for_trials(self) -> "Settings":
        """Of a case that is run again only to see whether it passes."""
        quiet = replace(self, artifact_dir=None, cache=None, summarize=False, min_sqnr=None)
        return replace(quiet, blame=False, explain=False, pack=1)
