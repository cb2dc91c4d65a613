"""`library=FILE`, with a small library in the place of the runtime, the loader and the driver."""

import os
import shutil
import subprocess
from pathlib import Path

import executorch
import pytest
import torch

from etconform.backends import lavapipe
from etconform.backends.vulkan import runtime
from etconform.backends.vulkan.flows import FLOWS
from etconform.harness.errors import UsageError
from etconform.harness.flow import GIVEN
from etconform.harness.reducer import script
from etconform.harness.reducer.case_source import render
from etconform.harness.reducer.editable_graph import capture
from etconform.harness.result import Result
from etconform.harness.settings import Settings
from etconform.harness.stages.build import InputSet
from etconform.tools.driver import catalog, gates

LOADER = """
#include <stdlib.h>
int vkCreateInstance(void) { return getenv("VK_DRIVER_FILES") ? 0 : -9; }
int vkEnumeratePhysicalDevices(void* instance, unsigned* count) {
  *count = !getenv("NO_DEVICE");
  return 0;
}
"""
RUNTIME = """
#include <executorch/runtime/backend/interface.h>
using namespace executorch::runtime;
struct Refusing final : BackendInterface {
  bool is_available() const override { return true; }
  Result<DelegateHandle*> init(BackendInitContext&, FreeableBuffer*, ArrayRef<CompileSpec>)
      const override { return Error::NotSupported; }
  Error execute(BackendExecutionContext&, DelegateHandle*, Span<EValue*>) const override {
    return Error::NotSupported;
  }
};
static Refusing backend;
static auto registered = register_backend({"VulkanBackend", &backend});
"""

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


def compiled(path, language, source, *flags):
    command = ["c++", "-shared", "-fPIC", "-o", path, "-x", language, "-", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conda")
    (folder / "lib").mkdir()
    (folder / "share/vulkan/icd.d").mkdir(parents=True)
    (folder / "share/vulkan/icd.d/lvp_icd.json").touch()
    compiled(folder / "lib" / lavapipe.LOADER, "c", LOADER)
    return folder


@pytest.fixture(autouse=True)
def environment(prefix, monkeypatch):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("VK_")}
    monkeypatch.setattr(os, "environ", kept | {lavapipe.PREFIX_VARIABLE: str(prefix)})


@pytest.fixture
def library(prefix, monkeypatch):
    """One that is not tried, for the tests that never load it."""
    monkeypatch.setattr(runtime, "_try_elsewhere", lambda library: None)
    return str(prefix / "lib" / lavapipe.LOADER)


def test_a_missing_or_wrong_file_is_wrong_use(prefix, tmp_path):
    for flow, path, message in (
        (FLOWS[0], tmp_path / "absent.so", "is not a file"),
        (FLOWS[0], __file__, "cannot load"),
        (FLOWS[1], prefix / "lib" / lavapipe.LOADER, "does not register VulkanBackend"),
    ):
        with pytest.raises(UsageError, match=message):
            flow.ready({"library": str(path)})


def test_it_combines_with_float16_and_sets_up_lavapipe(library, prefix):
    flow = FLOWS[0].ready({"library": library, "force_fp16": "true"})
    assert flow.precision.name == "float16" and flow.executor.name == "lavapipe"
    flow.prepare()
    assert Path(os.environ["VK_DRIVER_FILES"]).is_relative_to(prefix)
    assert FLOWS[0].ready({"library": library}).executor.name == flow.executor.name


def test_the_users_own_driver_stays(library, monkeypatch):
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    os.environ["VK_DRIVER_FILES"] = "mine.json"
    flow = FLOWS[0].ready({"library": library})
    flow.prepare()
    assert os.environ["VK_DRIVER_FILES"] == "mine.json" and "lavapipe" not in flow.executor.name


def test_a_missing_driver_or_device_is_not_put_down_to_the_backend(library, tmp_path):
    os.environ["NO_DEVICE"] = "1"
    with pytest.raises(UsageError, match="has no device"):
        FLOWS[0].ready({"library": library})
    os.environ[lavapipe.PREFIX_VARIABLE] = str(tmp_path)
    with pytest.raises(UsageError, match="lacks lavapipe"):
        FLOWS[0].ready({"library": library})


def test_its_baseline_is_its_own_and_has_no_path(library, tmp_path):
    options, lowering = {"library": library}, catalog.Flows().by_name["vulkan"]
    flow = lowering.ready(options)
    assert gates.gate("operators", lowering, Settings()).exists
    assert not gates.gate("operators", flow, Settings(flow_options=options)).exists
    for seed in (0, 1):
        settings = Settings(seed, flow_options=options, baseline_dir=tmp_path)
        text = gates.gate("operators", flow, settings).rewrite({}, widen=False).read_text()
        assert f"options: library={GIVEN}\n" in text


def test_no_library_is_loaded_on_the_word_of_a_stored_run(library):
    flow, stored = FLOWS[0], {"library": library, "force_fp16": "true"}
    with pytest.raises(UsageError, match="Add --flow_option library=FILE"):
        flow.options_again(stored, {})
    with pytest.raises(UsageError, match="Add --flow_option library=FILE"):
        flow.ready(flow.options_again(stored, {}, runs_here=False)).why_only_lowers()
    assert flow.options_again(stored, {"library": "b.so"}) == stored | {"library": "b.so"}
    with pytest.raises(UsageError, match="force_fp16 names none"):
        flow.options_again(stored, {"library": library, "force_fp16": "false"})


# It comes last, since a backend cannot be unregistered.
def test_a_runtime_is_loaded_by_the_flow_and_by_its_reproducer(tmp_path, prefix):
    wheel = next(Path(p) for p in executorch.__path__ if Path(p, "include").is_dir())
    if not (wheel / "lib/libexecutorch.so").exists():
        pytest.skip("this ExecuTorch has no library to link to")
    c10 = wheel / "include/executorch/runtime/core/portable_type/c10"
    flags = ["-std=c++17", "-DC10_USING_CUSTOM_GENERATED_MACROS", f"-I{wheel}/include", f"-I{c10}"]
    flags += [f"-L{wheel}/lib", f"-Wl,-rpath,{wheel}/lib", "-lexecutorch"]
    built = compiled(tmp_path / "libruntime.so", "c++", RUNTIME, *flags)
    flow = FLOWS[0].ready({"library": str(built)})
    assert flow.why_only_lowers() is None

    calls = [InputSet("only", (torch.ones(2),))]
    editable = capture(torch.export.export(torch.nn.Tanh(), calls[0].args), calls)
    code = script.report(render(editable), editable, Result("case", flow.name), flow).code
    assert "from etconform" not in code and "    use_lavapipe()\n" in code
    assert 0 < code.index(repr(str(built))) < code.index("ctypes.CDLL(os") < code.index("load_prog")

    with pytest.raises(UsageError, match="has VulkanBackend already"):
        FLOWS[0].ready({"library": str(shutil.copy(built, prefix))}).why_only_lowers()
