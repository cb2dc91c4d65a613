"""QNN's own shortcut: lowering starts flatc nine times to parse the same options."""

import copy
import functools

from etconform.harness.shortcut import Shortcut


def _parse_options_once() -> None:
    from executorch.backends.qualcomm.serialization import qc_schema_serialize

    parse = functools.lru_cache(maxsize=8)(qc_schema_serialize._convert_to_object)
    qc_schema_serialize._convert_to_object = lambda *args: copy.deepcopy(parse(*args))


SHORTCUTS = [
    Shortcut(
        _parse_options_once,
        ["executorch.backends.qualcomm.serialization.qc_schema_serialize:"],
        {"08a76ff2c991"},
    )
]
