"""Lets a worker have the machine to itself, for as long as it times a program."""

import contextlib
import enum
import pickle
from collections.abc import Iterator
from multiprocessing.connection import Connection

_pools: list[Connection] = []


class Quiet(enum.Enum):
    WANTED = enum.auto()
    OVER = enum.auto()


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
