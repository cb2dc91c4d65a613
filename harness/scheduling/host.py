"""The process of one flow: it imports the backend once, and warms up, for workers to fork from."""

import contextlib
import functools
import gc
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from etconform.harness.cache import entries
from etconform.harness.case import AnyCase, Case, NamedCase, StoredCase
from etconform.harness.dependencies import watch
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.executors import keeper
from etconform.harness.executors.numpy_runtime import NumpyRuntime
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.pipeline.path import run_case
from etconform.harness.scheduling.traces import Traces
from etconform.harness.settings import Settings
from etconform.harness.shortcut import Shortcut
from etconform.harness.workers import memory, reach
from etconform.harness.workers.isolation import Send, Work
from etconform.harness.workers.pool import Finished, Job, Task
from etconform.harness.workers.spares import Needs

# Past this, a longer warm-up pays for itself.
MANY_CASES = 50
# Of a spawned worker that is kept, from when it was set up.
_traces: list[Traces] = []


def start(flow: Flow, settings: Settings, cases: Sequence[AnyCase] = (), warm: bool = True) -> None:
    """Makes this process the one that workers are forked from."""
    if settings.start_method == "fork":
        set_up(flow, settings, cases)
        if warm and not _replays(cases):
            # That is the kernel's work, so another core can do it meanwhile.
            with ThreadPoolExecutor(1) as background:
                background.submit(memory.make_forks_cheap)
                warm_up(flow, settings, thoroughly=len(cases) > MANY_CASES)
            if settings.soak and not flow.export:
                from etconform.harness.sources import companions

                with reach.paused():
                    companions.make(flow)
        if settings.cache and not _replays(cases):
            entries.add_layer(settings.cache)
    # The reports of workers are garbage here, and would otherwise pile up.
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()


def run(job: Job, cases: Sequence[AnyCase], flow: Flow, settings: Settings) -> Task[Finished]:
    """The job, in a worker that is ready for it."""

    def ready(is_kept: bool) -> Job:
        work = functools.partial(_in_worker, job.work, cases, flow, settings, is_kept)
        needs = job.needs if is_kept else Needs.NEW
        return replace(job, work=work, needs=needs, cases=[case.id for case in cases])

    is_kept = _keeps_workers(cases, settings)
    finished: Finished = yield ready(is_kept)
    if is_kept and finished.death and not (finished.messages or finished.company):
        # Warming up runs the backend's code outside any case. If that is fatal, do without.
        finished = yield ready(is_kept=False)
    return finished


def _in_worker(
    work: Work, cases: Sequence[AnyCase], flow: Flow, settings: Settings, is_kept: bool, send: Send
) -> bool:
    """Whether the worker can take another job."""
    if settings.start_method != "fork" and not _traces:
        if settings.cache:
            start_watching()
        set_up(flow, settings, cases)
        if is_kept:
            # Else the imports that lowering makes would pass for a case's changes.
            warm_up(flow, settings)
            _traces.append(Traces(of_users_code=True))
    # Most workers are gone before their garbage matters, and what they inherit is not garbage.
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
    # What only an experiment reaches is not tested.
    with contextlib.nullcontext() if cases and settings.blame else reach.paused():
        work(send)
    if not is_kept or any(traces.is_spoilt() or traces.is_patched() for traces in _traces):
        return False
    # Its programs must be gone before the next case loads its own.
    gc.collect()
    keeper.give_back()
    return True


def _keeps_workers(cases: Sequence[AnyCase], settings: Settings) -> bool:
    """The cache notes what a process reads, and a whole model leaves it too large."""
    needs_its_own = settings.stock or settings.pack == 1 or settings.cache or _replays(cases)
    is_large = any(case.whole_model for case in cases)
    return settings.start_method != "fork" and not (needs_its_own or is_large)


def start_watching() -> None:
    """For the cache. It comes before any code of the flow's."""
    watch.from_now_on(tempfile.gettempdir())


def set_up(flow: Flow, settings: Settings, cases: Sequence[AnyCase] = ()) -> None:
    if _replays(cases):
        _set_up_executors(flow, cases)
        return
    import torch

    from etconform.harness.patches.common import SHORTCUTS
    from etconform.harness.sources import fresh, tensors  # noqa: F401

    torch.set_num_threads(1)
    for shortcut in () if settings.stock else SHORTCUTS:
        _take(shortcut)
    with flows_own_code():
        flow.prepare()
    for shortcut in () if settings.stock else flow.shortcuts:
        _take(shortcut)


def _take(shortcut: Shortcut) -> None:
    """Unless it would skip code that is being measured."""
    modules = [name.partition(":")[0] for name in shortcut.relies_on]
    may_hide = reach.scope() and not shortcut.skips_only_idle_code
    # Its digest imports them.
    if not (may_hide and shortcut.digest() and any(map(reach.measures, modules))):
        shortcut.take()


def warm_up(flow: Flow, settings: Settings, thoroughly: bool = False) -> None:
    """Fills the caches and lazy imports that cases need. Nothing is loaded or run here: a child
    would hang in the threads that a runtime starts."""
    from torch import nn

    from etconform.harness.authoring.tensors import tensor

    models = [nn.Sequential(nn.Conv2d(2, 2, 1), nn.ReLU(), nn.Linear(3, 2), nn.Softplus())]
    if thoroughly:
        resize = nn.Upsample(scale_factor=2, mode="bilinear")
        models += [nn.Sequential(resize), nn.Sequential(nn.MaxPool2d(2), nn.Flatten())]
    lowering = replace(flow, executor=None, export=None)
    if reach.scope():
        # These models would pass for cases. So the backend is only made, as for any case.
        lowering = replace(NO_DELEGATE, executor=None)
        for make in filter(None, (flow.partitioners, flow.quantizer)):
            # The cases will meet the same error.
            with contextlib.suppress(Exception, SystemExit):
                make()
    for model in models:
        case = NamedCase("warm-up", functools.partial(Case, model, [tensor((1, 2, 3, 3))]))
        run_case(case, lowering, Settings(settings.seed))
    with flows_own_code():
        flow.why_only_lowers()


@contextlib.contextmanager
def flows_own_code() -> Iterator[None]:
    """An exception in here is the user's to mend, and no fault of etconform's."""
    try:
        yield
    except (UsageError, InternalError):
        raise
    except Exception as error:
        raise UsageError(f"{type(error).__name__}: {error}") from error


def _replays(cases: Sequence[AnyCase]) -> bool:
    return any(isinstance(case, StoredCase) for case in cases)


def _set_up_executors(flow: Flow, cases: Sequence[AnyCase]) -> None:
    each = (flow.for_case(case.id).executor for case in cases)
    executors = {id(executor): executor for executor in each if executor}.values()
    if any(case.is_outside for case in cases):
        # They will be built, and a batch ends if one imports anything. Seeding would import this.
        import numpy.random  # noqa: F401

        from etconform.harness.sources import building, tensors  # noqa: F401
    with flows_own_code():
        if any(executor.needs_torch for executor in executors):
            import torch  # noqa: F401

            flow.prepare()
        for executor in executors:
            if isinstance(executor, NumpyRuntime):
                executor.start()
                executor.lacking(())
