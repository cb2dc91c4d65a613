import functools
import time

import psutil

from etconform.harness.settings import Settings
from etconform.harness.workers import pool, quiet
from etconform.harness.workers.pool import Job, Product


def wait_for(condition):
    while not condition():
        time.sleep(0.01)


def busy(folder, send):
    (folder / "pid").symlink_to(str(psutil.Process().pid))
    wait_for((folder / "over").exists)
    send("went on")


def timing(folder, send):
    wait_for((folder / "pid").is_symlink)
    other = psutil.Process(int(str((folder / "pid").readlink())))
    with quiet.alone():
        wait_for(lambda: other.status() == psutil.STATUS_STOPPED)
        (folder / "over").touch()
        send("alone")
        # The other must go on though this one never says that it has finished.
        psutil.Process().kill()


def test_other_workers_are_paused_while_one_is_timed(tmp_path):
    def one(work):
        return (yield Job(functools.partial(work, tmp_path)))

    def both():
        yield Product((yield [one(busy), one(timing)]))

    [finished] = filter(None, pool.run(both(), Settings(jobs=2, timeout=60)))
    assert [job.messages for job in finished] == [["went on"], ["alone"]]
