"""The conformance harness for ExecuTorch backends."""

import os

__version__ = "0.1.0"

# A wheel holds the packages inside this folder. In a checkout, and in Bazel's runfiles, they
# stand beside it.
if not os.path.isdir(os.path.join(__path__[0], "harness")):
    __path__.append(os.path.dirname(__path__[0]))
