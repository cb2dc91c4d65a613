"""What a worker may ask of its pool: the machine to itself while it times a program, or time."""

import contextlib
import enum
import pickle
from collections.abc import Iterator
from multiprocessing.connection import Connection

_pools: list[Connection] = []


class Quiet(enum.Enum):
    WANTED = enum.auto()
    OVER = enum.auto()


class Renew:
    """Asks that its timeout start anew."""


def ask_through(connection: Connection) -> None:
    """Call in a worker whose parent is a pool."""
    _pools[:] = [connection]


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """The pool pauses its other workers meanwhile."""
    for pool in _pools:
        pool.send_bytes(pickle.dumps(Quiet.WANTED))
        pool.recv_bytes()
    try:
        yield
    finally:
        for pool in _pools:
            pool.send_bytes(pickle.dumps(Quiet.OVER))


def renew_timeout() -> None:
    for pool in _pools:
        pool.send_bytes(pickle.dumps(Renew()))
