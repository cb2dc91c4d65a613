"""A server of the Remote Execution API on this machine, with a cache and sandboxed workers."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

SETUP = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "etconform")
_BUBBLEWRAP = "0.11.1"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/sys")
_START_SECONDS = 60


@contextlib.contextmanager
def serving(folders: Sequence[Path], workers: int) -> Iterator[list[str]]:
    """Gives Bazel's flags for it. A worker sees only the system and `folders`, and may write them.

    So it listens on a socket that only this user can reach.
    """
    buildbox, sandbox = _installed()
    mounts = [folder for folder in (*map(Path, _SYSTEM), *folders) if folder.exists()]
    with tempfile.TemporaryDirectory() as private, (CACHE / "remote.log").open("w") as log:
        socket = Path(private, "socket")
        command = [
            str(buildbox / "buildbox-casd"),
            f"--bind=unix:{socket}",
            f"--buildbox-run={buildbox / 'buildbox-run'}",
            f"--jobs={workers}",
            "--quota-high=2G",
            "--runner-arg=--staging-mode=copy-or-link",
            *(f"--runner-arg=--bind-mount={folder}:{folder}" for folder in mounts),
            str(CACHE / "remote"),
        ]
        environment = {**os.environ, "PATH": f"{sandbox}{os.pathsep}{os.environ['PATH']}"}
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server:
            try:
                deadline = time.monotonic() + _START_SECONDS
                while not socket.exists():
                    if server.poll() is not None or time.monotonic() > deadline:
                        sys.exit(f"The server did not start. Its log is {log.name}")
                    time.sleep(0.1)
                yield ["--remote_executor=grpc://localhost", f"--remote_proxy=unix:{socket}"]
            finally:
                server.terminate()


def _installed() -> tuple[Path, Path]:
    """The folders of the server's programs, and of bubblewrap."""
    if sys.platform != "linux":
        sys.exit("The local server needs Linux. Name another with --remote_executor.")
    packages, sandbox = CACHE / "remote-server", CACHE / f"bubblewrap-{_BUBBLEWRAP}"
    uv, lock = SETUP / "uv", SETUP.parents[1] / "requirements/remote.txt"
    for command in (
        [uv, "venv", "--quiet", "--no-project", "--allow-existing", "--python=3.11", packages],
        [uv, "pip", "sync", "--quiet", f"--python={packages}", "--require-hashes", lock],
        [SETUP / "conda_install", sandbox, f"bubblewrap=={_BUBBLEWRAP}"],
    ):
        subprocess.run(list(map(str, command)), check=True)
    return (
        packages / "lib/python3.11/site-packages/buildstream/subprojects/buildbox",
        sandbox / "bin",
    )
