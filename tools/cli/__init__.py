"""The `etconform` command. Parsed flags stay in this folder."""

import importlib
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> None:
    """The entry point that installed scripts name."""
    importlib.import_module(f"{__name__}.app").main(argv)
