"""The flow that leaves every operator to the runtime's own kernels."""

from etconform.harness.flow import NO_DELEGATE

FLOWS = [NO_DELEGATE]
