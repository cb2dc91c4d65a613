"""Figures and lists as people read them."""

import textwrap
from collections.abc import Iterable


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def duration(seconds: float) -> str:
    return f"{milliseconds(seconds)} ms"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}" if seconds >= 1 else f"{seconds * 1e3:.3g}"


def share(part: float) -> str:
    """Only all is 100%, and only nothing is 0%."""
    return "<1%" if 0 < part < 0.005 else f"{min(part, 0.99) if part < 1 else 1:.0%}"


def counted(count: int, thing: str, plural: str = "") -> str:
    return f"1 {thing}" if count == 1 else f"{count} {plural or f'{thing}s'}"


def listed(words: Iterable[str]) -> list[str]:
    """As indented lines."""
    return textwrap.wrap(" ".join(words), 100, initial_indent="  ", subsequent_indent="  ")
