import pytest

from etconform.harness import machine

machine.use_one_thread()


@pytest.fixture(scope="session")
def run():
    """Runs cases in real workers, and gives the results by name. It imports ExecuTorch once."""
    from etconform.harness.case import NamedCase
    from etconform.harness.flow import NO_DELEGATE
    from etconform.harness.running import runner
    from etconform.harness.scheduling import host
    from etconform.harness.settings import Settings

    host.set_up(NO_DELEGATE, Settings())

    def run(flow=NO_DELEGATE, settings=None, **builders):
        named_cases = [NamedCase(name, build) for name, build in builders.items()]
        return {r.case: r for r in runner.run(named_cases, flow, settings or Settings())}

    return run
