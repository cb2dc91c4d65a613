"""`etconform llm` on programs that real exporters wrote, and on encoder-decoders."""

import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401
from safetensors.torch import load_file, save_file
from transformers.activations import SiLUActivation

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness import execute
from etconform.harness.checks import segments
from etconform.harness.diagnose import blame
from etconform.harness.executor import PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.patches import opening
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.sources import cutting
from etconform.harness.stats import Segments
from etconform.language_models import following
from etconform.tools.e2e.planted import language_model

LLAMAS = ["export_llm_llama", "optimum_llama"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    host.set_up(FLOWS[0], Settings())
    folder = tmp_path_factory.mktemp("models")
    language_model.save_checkpoint(folder / "llama", layers=2)
    language_model.save_whisper(folder / "whisper")
    language_model.save_t5(folder / "t5")
    language_model.save_recording(folder / "a.flac")
    return folder


@pytest.fixture
def llm(etconform, models, monkeypatch):
    # Asking whose fault it is would lower the model twice more.
    monkeypatch.setattr(blame, "_may_lie_deeper", lambda result: False)
    shutil.copytree(models, ".", dirs_exist_ok=True)

    def run(name, *flags):
        exporter, _, model = name.rpartition("_")
        program = [f"--pte={language_model.PROGRAMS / name}.pte"] if exporter else []
        ran = etconform("llm", model, *program, "--results=r.jsonl", "--max_tokens=20", *flags)
        assert "Traceback" not in ran.output
        return ran, Result.from_json(*ran.results().values())

    return run


def change(model, weights, how):
    tensors = load_file(path := f"{model}/model.safetensors")
    for name in (name for name in tensors if weights in name):
        how(tensors[name])
    save_file(tensors, path, {"format": "pt"})


@pytest.mark.parametrize(
    ("program", "flags", "recipe"),
    [
        (
            "export_llm_llama",
            [],
            "1 embedding in 4 bits, in groups of 32; 15 linear layers in 4 bits, with a scale for "
            "each row; the cache and the queries in 8 bits",
        ),
        (
            "optimum_llama",
            ["--flow=xnnpack_8da4w"],
            "1 embedding in 8 bits, with a scale for each row; 15 linear layers in 4 bits, in "
            "groups of 32",
        ),
    ],
)
def test_a_quantized_program_gets_a_sharp_verdict_with_no_recipe_given(llm, program, flags, recipe):
    ran, result = llm(program, "--require_sharp", *flags)
    assert (ran.status, result.language.recipe) == (0, recipe), ran.output
    assert result.segments.count > 15 and not result.warnings
    assert f"the program computes the model, with {recipe}." in ran.output


@pytest.mark.parametrize("program", LLAMAS)
def test_one_groups_wrong_weights_are_named(llm, program):
    change("llama", "layers.1.self_attn.k_proj", lambda weight: weight[5, 32:].mul_(1.5))
    ran, result = llm(program)
    assert (ran.status, result.result.name) == (1, "OUTPUT_MISMATCH_FAIL"), ran.output
    assert "that it holds for model.layers.1.self_attn.k_proj are not the model's" in result.error


@pytest.mark.parametrize("program", LLAMAS)
def test_a_small_fault_that_the_logits_hide_is_placed(llm, program):
    change("llama", "layers.1.input_layernorm", lambda weight: weight.mul_(1.002))
    ran, result = llm(program)
    assert (ran.status, result.check) == (1, "segments"), ran.output
    assert "up to the output of model.layers.1.input_layernorm" in result.error


def test_a_wrong_value_counts_though_the_copy_fails_later(llm, monkeypatch):
    def failing(prepared, *others):
        ran = execute.run_program(prepared, *others)
        yield from itertools.islice(ran, 3)
        yield None, Failure(Outcome.PTE_RUN_FAIL, Stage.RUN, Blame.BACKEND, "refused")

    monkeypatch.setattr(following, "execute", SimpleNamespace(run_program=failing))
    change("llama", "layers.1.input_layernorm", lambda weight: weight.mul_(1.002))
    _, result = llm("optimum_llama")
    assert result.result == Outcome.OUTPUT_MISMATCH_FAIL and "input_layernorm" in result.error


def test_a_float_program_that_cannot_be_followed_is_held_to_its_twin(llm, monkeypatch):
    language_model.save(Path("tiny"))
    change("tiny", "layers.0.mlp.up_proj", lambda weight: weight.mul_(1 + 2e-6))
    monkeypatch.setattr(following._Follower, "established", lambda *_: Segments(doubt="hidden"))
    # As in a deep model, the budget of the logits is then too wide to settle it.
    monkeypatch.setattr(cutting, "_SHARP", 0)
    monkeypatch.setattr(segments, "_NARROW", 0)
    ran, result = llm("tiny", "--pte=tiny.pte")
    assert ran.status == 1 and "weights have other values" in result.error, ran.output


@pytest.mark.parametrize("program", LLAMAS)
def test_a_fault_of_every_block_is_caught(llm, program):
    config = json.loads((path := Path("llama/config.json")).read_text())
    config["rope_parameters"]["rope_theta"] *= 2
    path.write_text(json.dumps(config))
    ran, result = llm(program)
    assert (ran.status, result.result.name) == (1, "OUTPUT_MISMATCH_FAIL"), ran.output
    assert "up to the input of model.layers.0.self_attn.o_proj" in result.error


def test_a_fault_between_two_roundings_in_one_delegate_is_caught(llm, monkeypatch):
    monkeypatch.setattr(SiLUActivation, "forward", lambda _, x: 1.02 * x * x.sigmoid())
    ran, result = llm("optimum_llama")
    assert (ran.status, result.check) == (1, "segments"), ran.output
    assert "layers.0.mlp.down_proj" in result.error


def test_logits_of_nan_past_the_judged_slots_are_wrong(llm):
    table = load_file("whisper/model.safetensors")["model.decoder.embed_positions.weight"]
    spoiled = table.clone().index_fill(0, torch.tensor(9), torch.nan)
    program = (language_model.PROGRAMS / "optimum_whisper.pte").read_bytes()
    Path("m.pte").write_bytes(program.replace(*(t.numpy().tobytes() for t in (table, spoiled))))
    ran, result = llm("whisper", "--pte=m.pte", "--audio=a.flac", "--min_sqnr=5")
    assert (ran.status, result.result.name) == (1, "OUTPUT_MISMATCH_FAIL"), ran.output
    assert "its logits are NaN or infinite at token 10" in result.error
    assert "32 of the weights that it holds for model.decoder.embed_positions" in result.error


def test_weights_that_were_not_rounded_from_the_models_get_no_verdict(llm):
    change("llama", "proj", lambda weight: weight.add_(0.01 * torch.randn_like(weight)))
    ran, result = llm("optimum_llama")
    assert (ran.status, result.result.name) == (1, "SKIPPED"), ran.output
    assert "its weights are not the model's" in result.error and result.language.kl_mean


def test_a_quantized_program_that_shows_too_little_gets_no_verdict(llm, monkeypatch):
    monkeypatch.setattr(opening, "_new_tensors", lambda *_: ())
    ran, result = llm("optimum_llama")
    assert (ran.status, result.result.name) == (1, "SKIPPED"), ran.output
    assert "could not be followed past" in result.error and "Verdict: none" in ran.output


def test_whispers_texts_are_compared_on_any_executor(llm, monkeypatch):
    ran, result = llm("optimum_whisper", "--audio=a.flac", "--require_sharp", "--html=p.html")
    assert (ran.status, len(result.language.written)) == (0, 2), ran.output
    assert "16 linear layers in 4 bits" in result.language.recipe
    assert "word error rate" in Path("p.html").read_text()
    change("whisper", "decoder.layer_norm.bias", torch.Tensor.neg_)
    ran, other = llm("optimum_whisper", "--audio=a.flac", "--cost_only", "--max_wer=0")
    assert (ran.status, other.result.name) == (1, "QUANTIZE_FAIL"), ran.output
    assert "the word error rate is" in other.error and "the program writes" in ran.output
    assert other.language.written[0].text == result.language.written[0].text
    monkeypatch.setattr(PythonRuntime, "takes_further_calls", False)
    _, again = llm("optimum_whisper", "--audio=a.flac", "--cost_only")
    assert again.language == other.language


def test_the_scaling_that_optimum_leaves_out_of_t5_is_named(llm):
    ran, result = llm("optimum_t5")
    assert (ran.status, result.blame) == (1, "pipeline"), ran.output
    assert f"Its logits are {32**0.5:.4g} times the model's" in result.error
    assert result.language.word_error_rate == 0


def test_t5_is_exported_here_and_reads_a_text_as_it_is_saved(llm):
    Path("lines.txt").write_bytes(b"\xef\xbb\xbfa ferry\r\n\r\nthe sea at night\r\n")
    ran, result = llm("t5", "--flow=xnnpack", "--text=lines.txt", "--context=4", "--max_wer=0")
    assert (ran.status, result.weak, len(result.language.written)) == (0, False, 2), ran.output
    assert " ".join(result.input_sets) == (
        "encode decode@0 decode@1 decode@2 last_slot@3 "
        "second_encode second_decode@0 second_decode@1"
    )


def test_a_text_reads_the_same_with_a_bom_and_crlf(llm):
    costs = []
    for start, end in ((b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")):
        Path("t.txt").write_bytes(start + end.join([b"a ferry", b"the sea", b""]))
        costs.append(llm("optimum_llama", "--cost_only", "--text=t.txt")[1].language)
    assert costs[0] == costs[1]


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("optimum_whisper", [], "Give a recording with --audio"),
        ("optimum_whisper", ["--audio=t5/config.json"], "cannot read t5/config.json as WAV"),
        ("optimum_llama", ["--audio=a.flac"], "takes no --audio"),
        ("optimum_llama", ["--max_wer=1"], "--max_wer is for an encoder-decoder"),
        ("optimum_t5", ["--text=t5/tokenizer_config.json", "--context=99"], "99 are needed"),
    ],
)
def test_wrong_use_is_named(llm, name, flags, cause):
    ran, _ = llm(name, *flags)
    assert (ran.status, cause in ran.output) == (2, True), ran.output
