"""All that etconform needs to know of Acme."""

from pathlib import Path
from typing import Any

from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow, Missing

LIBRARY = Path(__file__).with_name("libacme.so")


def partitioners() -> list[Any]:
    from acme_backend import AcmePartitioner

    return [AcmePartitioner()]


def missing() -> Missing | None:
    return None if LIBRARY.exists() else Missing(f"{LIBRARY} is not built", "Run make there.")


RUNTIME = PythonRuntime("AcmeBackend", delegate=lambda: LIBRARY)
FLOWS = [Flow("acme", partitioners, executor=RUNTIME, missing=missing, backend="acme")]
SUITES = {"acme_kernels": "acme_cases"}
