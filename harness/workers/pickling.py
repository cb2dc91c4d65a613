"""Sends values to a new interpreter."""

import functools
import io
import sys
import types
from pathlib import Path
from typing import Any

import cloudpickle

from etconform.harness.errors import UsageError


def pickled(value: Any) -> bytes:
    with io.BytesIO() as file:
        try:
            _Pickler(file).dump(value)
        except Exception as error:
            why = f"{type(error).__name__}: {error}"
            raise UsageError(
                f"cannot send this {type(value).__name__} to a worker: {why}"
            ) from None
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Sends the code of what the other process could not import, such as a test's own classes."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | types.FunctionType):
            module = sys.modules.get(getattr(value, "__module__", None) or "")
            if module and not is_importable(module):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


@functools.cache
def is_importable(module: types.ModuleType) -> bool:
    top, file = module.__name__.partition(".")[0], getattr(module, "__file__", None)
    if not file or top in ("etconform", "torch", *sys.stdlib_module_names):
        return True
    for finder in sys.meta_path:
        if spec := finder.find_spec(top, None):
            homes = spec.submodule_search_locations or [spec.origin or ""]
            return any(Path(file).resolve().is_relative_to(Path(h).resolve()) for h in homes)
    return False
