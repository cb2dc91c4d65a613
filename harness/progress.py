"""Says where the work is: a flow's process tells its parent, and the command shows it."""

from collections.abc import Callable

from etconform.harness.result import AtStage

_listeners: list[Callable[[AtStage], None]] = []


def listen(listener: Callable[[AtStage], None]) -> None:
    """In the place of any that this process has inherited."""
    _listeners[:] = [listener]


def tell(at: AtStage) -> None:
    for listener in _listeners:
        listener(at)
