"""The samples that PyTorch tests its own operators with, in float32."""

from etconform.harness.case import Listing
from etconform.suites.opinfo import table


def listings() -> list[Listing]:
    return table.listings()
