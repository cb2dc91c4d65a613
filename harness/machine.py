"""What this machine is, and how much of it a run may take."""

import functools
import importlib.metadata
import importlib.util
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

# Workers share the libraries that their parent imported. This is room for a case on top.
_BYTES_PER_WORKER = 2**30
_BYTES_PER_MODEL = 5 * 2**30
_LEAST_ROOM = 2**23
# The features that kernels are chosen by: the runner's name for each, then Linux's and macOS's.
_ARM_FEATURES = (
    ("crc32", "crc32", "FEAT_CRC32"),
    ("fp16arith", "asimdhp", "FEAT_FP16"),
    ("dot", "asimddp", "FEAT_DotProd"),
    ("i8mm", "i8mm", "FEAT_I8MM"),
    ("bf16", "bf16", "FEAT_BF16"),
    ("sve", "sve", "FEAT_SVE"),
    ("sve2", "sve2", "FEAT_SVE2"),
    ("sme", "sme", "FEAT_SME"),
    ("sme2", "sme2", "FEAT_SME2"),
)


def version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def release(package: str) -> tuple[int, ...]:
    """The major and minor numbers of its version, or none if it is not installed."""
    return tuple(map(int, re.findall(r"\d+", version(package) or "")[:2]))


def package_folders(package: str) -> list[Path]:
    """Found without importing it. An editable package has several, and a placeholder."""
    spec = importlib.util.find_spec(package)
    return list(map(Path, spec.submodule_search_locations or ())) if spec else []


def without_commit(version: str) -> str:
    """A source build's version ends in its commit, and a nightly one's in its date."""
    return re.sub(r"(\.dev\d+)?(\+.*)?$", "", version)


def platform_name() -> str:
    return f"{sys.platform}-{platform.machine()}"


def processor() -> str:
    for line in _read("/proc/cpuinfo").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def is_arm(platform_name: str) -> bool:
    return platform_name.rpartition("-")[2] in ("aarch64", "arm64")


@functools.cache
def arm_features() -> tuple[str, ...]:
    """This machine's, if it is an Arm one."""
    if not is_arm(platform_name()):
        return ()
    if sys.platform == "darwin":
        listed = subprocess.run(["/usr/sbin/sysctl", "hw.optional.arm"], capture_output=True)
        return arm_features_in(listed.stdout.decode())
    return arm_features_in(_read("/proc/cpuinfo"))


def arm_features_in(listing: str) -> tuple[str, ...]:
    """Of Linux's cpuinfo, or of macOS's sysctl."""
    found = {*re.findall(r"(?m)\.(FEAT_\w+): 1$", listing)}
    found |= {*" ".join(re.findall(r"(?m)^Features\s*:(.*)", listing)[:1]).split()}
    return tuple(name for name, *theirs in _ARM_FEATURES if found.intersection(theirs))


def memory() -> int:
    """Bytes of memory, or a container's share of them."""
    limits = map(
        _read, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
    )
    return min([psutil.virtual_memory().total, *(int(n) for n in limits if n.isdigit())])


def cores() -> int:
    """The cores that this process may use, or a container's share of them."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota, _, period = _read("/sys/fs/cgroup/cpu.max").partition(" ")
    return min(count, max(1, int(quota) // int(period))) if quota.isdigit() else count


def default_jobs(core_count: int, free_bytes: int) -> int:
    """A worker for each core, as far as memory goes. The parents take one worker's share."""
    return max(1, min(core_count, free_bytes // _BYTES_PER_WORKER - 1))


def model_jobs(budget_bytes: int) -> int:
    return max(1, (budget_bytes - _BYTES_PER_WORKER) // _BYTES_PER_MODEL)


def free_memory() -> int:
    return min(memory(), int(psutil.virtual_memory().available))


def why_cannot_write() -> str | None:
    """The reason that there is no room here for even a small program, if so."""
    folder = tempfile.gettempdir()
    if 0 <= (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) < _LEAST_ROOM:
        return f"a file may hold only {limit} bytes here (ulimit -f)"
    if psutil.disk_usage(folder).free < _LEAST_ROOM:
        return f"the disk of {folder} is full"
    return None


def use_one_thread() -> None:
    """Call before importing numpy or torch: a forked child would hang in its parent's pools."""
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = "1"


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
