from etconform.harness import machine


def test_workers_are_bounded_by_cores_and_by_memory():
    gib = 2**30
    assert machine.default_jobs(4, 64 * gib) == 4
    assert machine.default_jobs(64, 8 * gib) == 7
    assert machine.default_jobs(64, gib // 2) == 1
