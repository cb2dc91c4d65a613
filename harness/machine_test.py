import pytest

from etconform.harness import machine
from etconform.harness.processors import known


def test_workers_are_bounded_by_cores_and_by_memory():
    gib = 2**30
    assert machine.default_jobs(4, 64 * gib) == 4
    assert machine.default_jobs(64, 8 * gib) == 7
    assert machine.default_jobs(64, gib // 2) == 1


@pytest.mark.parametrize(
    ("listing", "like"),
    [
        ("processor\t: 0\nFeatures\t: fp asimd evtstrm aes crc32 cpuid\n", "cortex-a53"),
        ("Features\t: fp asimd crc32 atomics fphp asimdhp asimddp\n", "cortex-a76"),
        ("Features\t: fp asimd fphp asimdhp asimddp sve sve2 svei8mm i8mm bf16\n", "neoverse-n2"),
        ("hw.optional.arm.FEAT_FP16: 1\nhw.optional.arm.FEAT_I8MM: 0\n", "cortex-a76"),
        ("hw.optional.arm.FEAT_FP16: 1\nhw.optional.arm.FEAT_SME: 1\n", "arm-max"),
    ],
)
def test_an_arm_host_is_known_by_its_features(listing, like):
    features = machine.arm_features_in(listing)
    assert known.like("darwin-arm64", features)[0] == like
    assert not known.like("linux-x86_64", features)
