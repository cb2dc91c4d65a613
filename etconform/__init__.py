"""The conformance harness for ExecuTorch backends."""

import os

__version__ = "1.0.0"
__all__ = ["Flow", "Outcome", "Result", "UsageError", "assert_conforms", "check"]
__all__ += ["guard", "keep_in_float", "keep_out"]
_GUARDING = __all__[-3:]

# A wheel holds the packages inside this folder, and a checkout has links to them. In Bazel's
# runfiles they stand beside it.
if not os.path.isdir(os.path.join(__path__[0], "harness")):
    __path__.append(os.path.dirname(__path__[0]))

TYPE_CHECKING = False
if TYPE_CHECKING:
    from etconform.tools.api.checking import (
        Flow,
        Outcome,
        Result,
        UsageError,
        assert_conforms,
        check,
    )
    from etconform.tools.api.guarding import guard, keep_in_float, keep_out
else:

    def __getattr__(name: str) -> object:
        """Imports the API on first use: every pytest run imports this package, for its plugin."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import importlib

        module = "guarding" if name in _GUARDING else "checking"
        return getattr(importlib.import_module(f"etconform.tools.api.{module}"), name)
