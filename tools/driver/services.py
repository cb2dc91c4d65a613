"""Carries out the API's plans, in flows' processes that stay warm between them."""

import atexit
import threading

from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.plan import Plan
from etconform.harness.result import Result
from etconform.harness.running.service import Service
from etconform.tools.driver import slow_lowering

# Each holds some 600 MB, and a new one takes seconds to start.
_MOST_SERVICES = 3
# The last used comes last.
_services: list[tuple[object, Service]] = []
_lock = threading.Lock()


def execute(plan: Plan, declared: Flow) -> list[Result]:
    """Of a plan of one case. `declared` is its flow before options, which may not compare equal."""
    [workload] = plan.workloads
    [named_case] = workload.named_cases
    assert isinstance(workload.flow, Flow) and isinstance(named_case, NamedCase)
    # Shortcuts cannot be taken back, so a stock run needs a process that never took them.
    settings = plan.settings
    options = settings.flow_options, settings.runtime_options, settings.runtime
    key = (declared, options, settings.lower_only, settings.stock)
    with _lock:
        warm = [service for its, service in _services if its == key and service.alive]
        service = warm[0] if warm else Service(workload.flow, plan.settings)
        _services[:] = [*(entry for entry in _services if entry[0] != key), (key, service)]
        _close(keep=_MOST_SERVICES)
        results = service.run(named_case.id, named_case.build(), plan.settings)
    for result in results:
        plan.assess(workload, result)
        slow_lowering.tell_once(result)
    return results


@atexit.register
def _close(keep: int = 0) -> None:
    while len(_services) > keep:
        _services.pop(0)[1].close()
