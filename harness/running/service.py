"""A flow's process that stays warm between the cases that a program of the user's sends it."""

import functools
import os
import pickle
import sys
from dataclasses import replace

from etconform.harness.case import Case, NamedCase
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.workers import assignments
from etconform.harness.workers.isolation import Send, wait_for_any
from etconform.harness.workers.pickling import pickled


class Service:
    """It ends with `close`, or with this process."""

    def __init__(self, flow: Flow, settings: Settings) -> None:
        # A fork of a process that has run torch on several threads may hang.
        spawning = replace(settings, start_method="spawn")
        self._process = runner.start(functools.partial(_serve, settings), flow, spawning)

    @property
    def alive(self) -> bool:
        return not self._process.done and self._process.is_alive()

    def run(self, name: str, case: Case, settings: Settings) -> list[Result]:
        # The case is opened by a worker, since that runs the user's code.
        sent = pickled(case), pickled(assignments.behind(case.model))
        named = NamedCase(name, functools.partial(_opened, *sent), is_users=True, explores=True)
        paths = list(map(os.path.abspath, sys.path))
        process = self._process
        try:
            process.timeout = runner.silence(settings)
            process.tell(pickle.dumps((paths, os.getcwd(), named, settings)))
            while not process.done:
                wait_for_any([process])
                for results in process.messages():
                    if isinstance(results, list):
                        return results
        except BaseException:
            # Its answer would be taken for that of the next case.
            self.close()
            raise
        runner.check_ending(process)
        raise runner.Lost("it stopped", process.log)

    def close(self) -> None:
        self._process.stop()


def _opened(case: bytes, assigned: bytes) -> Case:
    assignments.make(pickle.loads(assigned))
    return pickle.loads(case)


def _serve(first: Settings, flow: Flow, send: Send) -> None:
    from etconform.harness.running import results
    from etconform.harness.scheduling import host

    host.start(flow, first)
    while True:
        try:
            paths, folder, case, settings = send.connection.recv()
        except EOFError:
            return
        sys.path += [path for path in paths if path not in sys.path]
        os.chdir(folder)
        [done] = results.of([case], flow, settings, send)
        send(done.results)
