"""Replaces a file in one step, so that a write that fails leaves the old one whole."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the file's place. A link stays a link."""
    # `Path.resolve` raises no OSError for a loop of links.
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".etconform-{os.urandom(8).hex()}.draft")
    try:
        yield draft
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
