"""Executors that write an ETDump of one call, and give no outputs."""

from dataclasses import dataclass
from pathlib import Path

from etconform.harness import data_files, runtime_options
from etconform.harness.errors import UsageError
from etconform.harness.executor import Executor, Loaded, Program, PythonRuntime
from etconform.harness.executors import cpp_runner
from etconform.harness.executors.command import Command
from etconform.harness.flow import Flow

BUNDLED, DUMP, DATA = "model.bpte", "model.etdp", "debug_output.bin"


@dataclass(frozen=True)
class Dumping(Executor):
    """Through the C++ `runner` if there is one, and else through the Python runtime.

    `folder` has the bundled program, and gets the dump. Values take up to `size` bytes.
    """

    name: str
    runner: Command | None
    folder: Path
    runtime: PythonRuntime
    options: runtime_options.Options
    size: int = 0

    def load(self, program: Program) -> Loaded:
        dump, data = self.folder / DUMP, self.folder / DATA
        if self.runner:
            flags = {"bundled_program_path": self.folder / BUNDLED, "etdump_path": dump}
            words = [f"-{flag}={value}" for flag, value in flags.items()]
            if self.options:
                options = self.folder / runtime_options.FILE
                runtime_options.write(self.options, options)
                words += [f"-options_path={options}"]
            if self.size:
                words += [f"-debug_output_path={data}", f"-debug_buffer_size={self.size}"]
                words += ["-dump_intermediate_outputs"]
            return lambda method, inputs: self._through_runner(words, program)
        from executorch.runtime import Runtime

        self.runtime.set_options()
        with data_files.as_one(program.data_files) as weights:
            loaded = Runtime.get().load_program(
                program.path.read_bytes(),
                enable_etdump=True,
                debug_buffer_size=self.size,
                data_path=weights,
            )

        def call(method: str, inputs: object) -> list[object]:
            loaded.load_method(method).execute(inputs)
            loaded.write_etdump_result_to_file(str(dump), str(data))
            return []

        return call

    def _through_runner(self, words: list[str], program: Program) -> list[object]:
        assert self.runner
        with data_files.as_one(program.data_files) as weights:
            ended = self.runner.call(*words, *([f"-data_path={weights}"] if weights else []))
        if ended.returncode:
            last_line = ended.stdout.strip().rpartition("\n")[2]
            raise RuntimeError(f"the runner exited with {ended.returncode}: {last_line}")
        return []


def executor_for(flow: Flow, folder: Path) -> Dumping | None:
    """None if the flow's programs run on something that writes no ETDump."""
    try:
        executor = cpp_runner.through_runner(flow).executor
    except UsageError:
        executor = flow.executor
    if isinstance(executor, cpp_runner.CppRunner):
        runner = Command(executor.words, executor.runtime)
        return Dumping(executor.name, runner, folder, executor.runtime, executor.runtime_options())
    if isinstance(executor, PythonRuntime):
        return Dumping(executor.name, None, folder, executor, executor.runtime_options())
    return None
