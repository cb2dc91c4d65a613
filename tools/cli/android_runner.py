"""Builds the C++ runner for an arm64 Android device. It is untried with a real NDK."""

import argparse
import os
import sys
from pathlib import Path

from etconform.harness.errors import UsageError
from etconform.harness.processors import toolchain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ndk", type=Path, required=True, help="the Android NDK's folder")
    parser.add_argument(
        "--runtime", type=Path, required=True, help="ExecuTorch for Android: include/ and lib/"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("example_runner"))
    given = parser.parse_args()
    here = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "")).absolute()
    try:
        toolchain.build_for_android(here / given.ndk, here / given.runtime, here / given.output)
    except (UsageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"Wrote {given.output}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
