"""The options that a backend's runtime takes. Each is named `Backend.key`, and is process-wide."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

Value = bool | int | str
Options = Mapping[str, Value]

# In a command's folder: the options, and what the command writes once it has set them.
FILE, RECEIPT = "options.txt", "options_set"


def parsed(given: object) -> Value:
    text = str(given)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if text.removeprefix("-").isdecimal() else text


def by_backend(options: Options) -> dict[str, dict[str, Value]]:
    found: dict[str, dict[str, Value]] = {}
    for name, value in options.items():
        backend, _, key = name.partition(".")
        found.setdefault(backend, {})[key] = value
    return found


def apply(registry: Any, backend: str, options: Options) -> None:
    """A backend ignores a key that it lacks. One that tells its values is asked for them back."""
    registry.set_option(backend, dict(options))
    others = {
        k: not v if isinstance(v, bool) else v + 1
        for k, v in options.items()
        if not isinstance(v, str)
    }
    kept = registry.get_option(backend, others) if others else {}
    ignored = [key for key in others if kept.get(key) != options[key]]
    if 0 < len(ignored) < len(others):
        raise LookupError(f"{backend} has no option {ignored[0]}")


def write(options: Options, path: Path) -> None:
    """As docs/devices.md describes."""
    lines = []
    for backend, values in by_backend(options).items():
        for key, value in values.items():
            kind = {bool: "bool", int: "int", str: "text"}[type(value)]
            lines.append(f"{backend} {key} {kind} {value if kind == 'text' else int(value)}\n")
    path.write_text("".join(lines), encoding="utf-8")
