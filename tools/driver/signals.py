"""Stopping a run on a signal, but never in the middle of a report."""

import contextlib
import signal
from collections.abc import Iterator

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(BaseException):
    """The run was told to stop, by this signal."""

    def __init__(self, number: int) -> None:
        self.number = number


def stop_on_signals() -> None:
    def stop(number: int, _: object) -> None:
        # A second Ctrl-C must not cut the clean-up short.
        for other in _STOP_SIGNALS:
            signal.signal(other, signal.SIG_IGN)
        raise Stopped(number)

    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


@contextlib.contextmanager
def held() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (*_STOP_SIGNALS, signal.SIGALRM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
