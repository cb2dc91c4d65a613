"""Acme's file format, which knows nothing of ExecuTorch."""

import struct


def instruction(code: int, alpha: float, left: int, right: int) -> bytes:
    """The `Instruction` of runtime/backend.cc."""
    return struct.pack("<ifii", code, alpha, left, right)
