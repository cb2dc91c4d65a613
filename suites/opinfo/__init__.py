"""The samples that PyTorch tests its own operators with, in float32."""

from etconform.harness.case import NamedCase
from etconform.suites.opinfo import table


def named_cases() -> list[NamedCase]:
    return table.named_cases()
