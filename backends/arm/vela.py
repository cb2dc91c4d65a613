"""Keeps the TOSA that is handed to Vela. Nothing here can run what Vela makes of it."""

import hashlib
from typing import Any


def keep_tosa() -> None:
    from executorch.backends.arm.ethosu.backend import EthosUBackend

    if hasattr(compile_tosa := EthosUBackend._compile_tosa_flatbuffer, "tosa"):
        return

    def keeping(tosa: bytes, compile_spec: Any) -> Any:
        made = compile_tosa(tosa, compile_spec)
        # Before 1.6, it gives the bytes alone.
        vars(keeping)["tosa"][hashlib.sha256(getattr(made, "processed_bytes", made)).digest()] = (
            tosa
        )
        return made

    vars(keeping)["tosa"] = {}
    EthosUBackend._compile_tosa_flatbuffer = staticmethod(keeping)


def tosa_of(payload: bytes) -> bytes | None:
    """If this process made that payload."""
    from executorch.backends.arm.ethosu.backend import EthosUBackend

    kept: dict[bytes, bytes] = getattr(EthosUBackend._compile_tosa_flatbuffer, "tosa", {})
    return kept.get(hashlib.sha256(payload).digest())
