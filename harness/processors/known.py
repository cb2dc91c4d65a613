"""The processors that programs can be run on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from etconform.harness import machine
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import unknown

AARCH64, X86_64 = "linux-aarch64", "linux-x86_64"


@dataclass(frozen=True)
class Processor:
    """
    Attributes:
        model: For Arm, qemu's name for it. For x86, the level that the runtime is held to.
        newest: A feature that the runtime must detect there.
        beyond: One that it must not.
    """

    name: str
    description: str
    platform: str
    model: str = ""
    newest: str = ""
    beyond: str = ""


PROCESSORS = {
    processor.name: processor
    for processor in (
        Processor(NATIVE, "this machine, as it is", machine.platform_name()),
        Processor("cortex-a53", "Armv8.0: NEON alone", AARCH64, "cortex-a53", "crc32", "dot"),
        Processor("cortex-a76", "Armv8.2: dot products, float16", AARCH64, "cortex-a76",
                  "dot", "i8mm"),
        Processor("cortex-a55", "Armv8.2: the same, in a little core", AARCH64, "cortex-a55",
                  "dot", "i8mm"),
        Processor("neoverse-n2", "Armv9.0: i8mm, bfloat16, SVE2", AARCH64, "neoverse-n2",
                  "i8mm", "sme"),
        Processor("arm-max", "all that qemu has: SME2 too", AARCH64, "max", "sme"),
        Processor("x86-avx2", "x86 with no AVX-512 or VNNI", X86_64, "avx2", "avx2", "avx512f"),
        Processor("x86-sse4", "x86 with no AVX", X86_64, "sse4", "sse4_1", "avx"),
    )
}  # fmt: skip


def like(platform: str | None, features: Collection[str]) -> tuple[str, ...]:
    """Of an Arm processor: ours whose kernels and arithmetic are most like its own, best first."""
    if not machine.is_arm(platform or ""):
        return ()
    if "fp16arith" not in features:
        return ("cortex-a53",)
    newer = [name for name in ("arm-max", "neoverse-n2") if PROCESSORS[name].newest in features]
    return (*newer, "cortex-a76")


def names(given: Iterable[object]) -> tuple[str, ...]:
    """As we spell them: vendors write "Cortex-A76". With none, it is this machine's own."""
    found = [str(name).strip().lower().replace("_", "-") for name in given]
    for name in found:
        if name not in PROCESSORS:
            raise unknown("processor", name, PROCESSORS)
    return tuple(dict.fromkeys(found)) or (NATIVE,)
