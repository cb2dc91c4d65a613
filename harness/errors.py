"""Errors that end a command: the user's to mend, or ours."""

import difflib
from collections.abc import Iterable


class UsageError(Exception):
    """Wrong use. The command prints the message, with no traceback, and exits 2."""


class BadCase(Exception):
    """A case does not have the form of one. Its result shows the message alone."""


class NoReference(Exception):
    """Eager ran, but gave nothing that a program could be held to."""


class MemoryFault(Exception):
    """A runtime saw a program read or write where it must not."""


class InternalError(Exception):
    """A fault of etconform's own. The command asks for a report, and exits 3."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """Names the nearest of the `known`, or else all of them."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(choices) or 'none'}."
    return UsageError(f"unknown {kind} {name!r}. {hint}")
