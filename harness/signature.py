"""Signatures: one line that two failures share when they have one cause, on any machine."""

import re

_LONGEST = 160

# How ExecuTorch's runtime and its kernels log: "[op_cat.cpp:45] Check failed (...): ...".
_NATIVE_ERROR = re.compile(r"\[?(\w+\.(?:cpp|h|c|cc|mm)):\d+\]\s*(.+)")
_CHATTER = re.compile(r"cpuinfo|threadpool|Resetting", re.IGNORECASE)

_SCRUBS = [
    (re.compile(r"(?<![\w.])(/[\w.@+~-]+){2,}"), "PATH"),
    (re.compile(r"\b0x[0-9a-fA-F]+\b"), "N"),
    (re.compile(r"(?<![\w.])-?\d+(\.\d+)?(e[+-]?\d+)?\b"), "N"),
    (re.compile(r"\bN(, N)+"), "N"),
    # The suffixes of graph nodes and symbols.
    (re.compile(r"(?<=[a-zA-Z])_\d+\b|(?<=\b[su])\d+\b|(?<=\bis)\d+\b"), ""),
    (re.compile(r"[\s\x00-\x1f\x7f\ud800-\udfff]+"), " "),
]


def of_text(text: str) -> str:
    """The first line that says anything, with no numbers and no paths."""
    line = next((line for line in text.splitlines() if line.strip()), "")
    for pattern, replacement in _SCRUBS:
        line = pattern.sub(replacement, line)
    return line[:_LONGEST].strip()


def of_exception(error: BaseException) -> str:
    """Of the innermost cause: the outer ones only say which pass was running."""
    while error.__cause__:
        error = error.__cause__
    return of_text(f"{type(error).__name__}: {str(error).strip()}")


def of_log(log: str) -> str:
    """Of the runtime's last complaint, before it died."""
    found = _logged(log)
    return of_text("{}: {}".format(*found[-1].groups())) if found else ""


def complaints(log: str) -> list[str]:
    """The runtime's own, in order."""
    return [match[2] for match in _logged(log)]


def _logged(log: str) -> list[re.Match[str]]:
    return [match for match in _NATIVE_ERROR.finditer(log) if not _CHATTER.search(match[0])]


def of_runtime_error(error: BaseException) -> str:
    """Of the runtime's first complaint, which is the cause. Its bindings join them with "; "."""
    found = re.search(r"error:? 0x[0-9a-f]*:? (.*?)(;|$)", str(error), re.IGNORECASE)
    return of_text(found[1]) if found and found[1] else of_exception(error)
