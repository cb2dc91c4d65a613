"""The libraries that define the models. They are an extra, so only a worker imports them."""

import importlib.util
from dataclasses import replace
from types import ModuleType

from etconform.harness.authoring.families import collect
from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError

_NAMES = ("timm", "torchaudio", "torchvision", "transformers")


def require() -> None:
    if absent := [name for name in _NAMES if importlib.util.find_spec(name) is None]:
        raise UsageError(
            f"this suite's models need {', '.join(absent)}. In etconform's checkout, run "
            "`pip install '.[models]'`"
        )


def whole_models(suite: ModuleType) -> list[NamedCase]:
    return [replace(named_case, whole_model=True) for named_case in collect(suite)]
