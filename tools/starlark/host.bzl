"""What the machine adds to a test's result: its processor, and the cores a suite may use."""

_MAX_DEFAULT_JOBS = 8

# Vendor too: math libraries choose their kernels by it.
_CPUINFO_KEYS = ["vendor_id", "flags", "CPU implementer", "Features"]

def _output(ctx, *command):
    result = ctx.execute(command)
    return result.stdout.strip() if result.return_code == 0 else ""

def _processor(ctx):
    if ctx.os.name.startswith("mac"):
        lines = _output(ctx, "/usr/sbin/sysctl", "hw.optional").splitlines()
    else:
        lines = _output(ctx, "cat", "/proc/cpuinfo").splitlines()
        lines = [line for line in lines if line.partition(":")[0].strip() in _CPUINFO_KEYS]
    if not lines:
        fail("Cannot read this processor's instruction sets, so no result could be cached safely.")
    return "\n".join([ctx.os.arch] + sorted({line: None for line in lines})) + "\n"

def _cores(ctx):
    # nproc respects the affinity mask, but also these two variables, which are not about us.
    count = _output(ctx, "env", "-u", "OMP_NUM_THREADS", "-u", "OMP_THREAD_LIMIT", "nproc")
    cores = int(count or _output(ctx, "getconf", "_NPROCESSORS_ONLN") or "1")

    # A container may see every core and be allowed the time of a few.
    quota, _, period = _output(ctx, "cat", "/sys/fs/cgroup/cpu.max").partition(" ")
    if quota.isdigit() and period.isdigit():
        return max(1, min(cores, int(quota) // int(period)))
    return cores

def _jobs(ctx):
    jobs = ctx.getenv("ETCONFORM_JOBS")
    if not jobs:
        return min(_cores(ctx), _MAX_DEFAULT_JOBS)
    if not jobs.isdigit() or int(jobs) < 1:
        fail("ETCONFORM_JOBS must be a whole number above 0, not %r." % jobs)
    return int(jobs)

def _host_impl(ctx):
    ctx.file("BUILD", 'exports_files(["processor.txt"])\n')
    ctx.file("processor.txt", _processor(ctx), executable = False)
    ctx.file("jobs.bzl", "JOBS = %d\n" % _jobs(ctx))

host = repository_rule(
    doc = "Describes this machine.",
    implementation = _host_impl,
    # Asked anew by each Bazel server, and no server outlives a move to another machine.
    local = True,
)
