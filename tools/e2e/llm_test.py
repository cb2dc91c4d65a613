"""`etconform llm` on a tiny random model in a folder. Faults are planted in its programs."""

import copy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.diagnose import blame
from etconform.harness.result import Result
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.sources import users_model
from etconform.language_models import measuring, source
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.decoder import Cache, Decoder
from etconform.tools.driver import heartbeat
from etconform.tools.e2e.planted import language_model

SLOTS = 6
# Lowering takes three times as long with a dynamic shape.
STATIC = "--static", f"--context={SLOTS}"
ONE_TOKEN = Convention(SLOTS, 1, logits=Logits.LAST)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    host.set_up(FLOWS[0], Settings())
    folder = tmp_path_factory.mktemp("models") / "tiny"
    language_model.save_checkpoint(folder)
    return str(folder)


@pytest.fixture
def llm(etconform, tiny):
    def run(*flags):
        ran = etconform("llm", tiny, "--results=r.jsonl", "--max_tokens=40", "-j1", *flags)
        assert "Traceback" not in ran.output
        [record] = ran.results().values()
        return ran, Result.from_json(record)

    return run


def decoder(tiny, convention=ONE_TOKEN):
    return Decoder(source.model(tiny), convention, [1, 2, 3, 4])


def save(module, inputs, shapes=None, buffers=("keys", "values"), **constants):
    edge = to_edge(
        torch.export.export(module, inputs, dynamic_shapes=shapes),
        constant_methods={"get_max_seq_len": SLOTS, **constants},
    )
    zeroed = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(list(buffers))])
    Path("m.pte").write_bytes(edge.to_executorch(zeroed).buffer)
    return "--pte=m.pte"


def test_a_clean_model_passes_and_is_reported(llm, etconform, monkeypatch):
    monkeypatch.setattr(heartbeat, "_at_stage", print)
    reports = "--html=p.html", "--report=r.csv", "--junit=j.xml", "--artifact_dir=bundle"
    ran, result = llm("-l", "xnnpack", "--max_kl=1e-9", "--min_top1=1", *reports)
    assert (ran.status, result.result.name, result.weak) == (0, "SUCCESS", False), ran.output
    assert " ".join(result.input_sets) == (
        "prefill@0 decode@8 fill@9 fill@41 last_slot@63 second_prompt@0 "
        "token_by_token@0 token_by_token@1 token_by_token@2"
    )
    assert len(result.language.kl_by_position) == 39
    assert result.language.perplexity_ratio == pytest.approx(1, abs=1e-5)
    for words in ("reference last_slot@63", "run greedy@16", "the same for all 32 tokens"):
        assert words in ran.output
    assert Path("p.html").read_text().count("<circle") == 39
    assert all("llm/tiny" in Path(name).read_text() for name in ("r.csv", "j.xml"))
    assert etconform("replay", "bundle", "--require_run").status == 0


def test_a_right_quantized_program_can_cost_too_much(llm):
    ran, result = llm("-l", "xnnpack_8da4w", *STATIC, "--custom_ops", "--max_kl=1e-4")
    assert set(result.input_sets.values()) == {"SUCCESS"}, ran.output
    assert "llama::custom_sdpa" in result.undelegated_ops
    assert (ran.status, result.result.name, result.blame) == (1, "QUANTIZE_FAIL", "quantizer")
    assert "the mean KL divergence is" in result.error


def test_it_is_ruined_by_its_divergence_and_not_by_its_logits(llm, monkeypatch):
    monkeypatch.setattr(users_model, "RUINED_SQNR", 99.0)
    monkeypatch.setattr(measuring, "RUINED_KL", 1e-4)
    ran, result = llm("-l", "xnnpack_8da4w", *STATIC, "--segments=off")
    assert (ran.status, result.result.name) == (1, "QUANTIZE_FAIL")
    assert "the mean KL divergence is" in result.error and "SQNR" not in result.error


def test_one_groups_wrong_scale_is_caught(llm, monkeypatch):
    compile_rightly = XnnpackBackend.preprocess

    def compile_wrongly(program, specs):
        for tensors in (program.state_dict, program.constants):
            for name, scales in tensors.items():
                if scales.is_floating_point() and scales.shape == (256, 2):
                    tensors[name] = copy.deepcopy(scales)
                    tensors[name].data[5, 1] *= 2
        return compile_rightly(program, specs)

    monkeypatch.setattr(XnnpackBackend, "preprocess", staticmethod(compile_wrongly))
    # Asking whose fault it is would lower the model twice more.
    monkeypatch.setattr(blame, "_may_lie_deeper", lambda result: False)
    ran, result = llm("-l", "xnnpack_8da4w", *STATIC)
    assert (ran.status, result.result.name) == (1, "OUTPUT_MISMATCH_FAIL"), ran.output


class OneSlotOff(Cache):
    def write(self, key, value, positions):
        super().write(key, value, (positions + 1) % self.slots)


class Stale(Cache):
    """It takes every slot for empty."""

    def write(self, key, value, positions):
        old = self.keys.index_select(2, positions), self.values.index_select(2, positions)
        super().write(key + old[0], value + old[1], positions)


class WideMask(Cache):
    def forward(self, query, key, value, place):
        place.mask = lambda window: place.zero.where(place.slots <= place.positions + 1, -torch.inf)
        return super().forward(query, key, value, place)


@pytest.mark.parametrize(
    ("fault", "first", "last"),
    [
        (OneSlotOff, "prefill@0", "second_prompt@1"),
        (WideMask, "prefill@0", "second_prompt@1"),
        (Stale, "second_prompt@0", "second_prompt@1"),
    ],
)
def test_a_fault_of_the_cache_is_caught(llm, tiny, fault, first, last):
    faulty = decoder(tiny)
    faulty.caches[0].__class__ = fault
    ran, result = llm(save(faulty, ONE_TOKEN.inputs([1], 0)))
    assert (ran.status, result.result.name) == (1, "OUTPUT_MISMATCH_FAIL"), ran.output
    failing = list(result.failing_sets)
    assert (failing[0], failing[-1]) == (first, last)
    assert f"the program is wrong, at {first}" in ran.output


def test_a_program_of_export_llms_model_passes_once_its_cache_is_saved(llm, tiny):
    from executorch.examples.models.llama.llama_transformer import construct_transformer
    from executorch.examples.models.llama.model_args import ModelArgs

    sizes = {"dim": 64, "hidden_dim": 64, "n_layers": 1, "n_heads": 4, "n_kv_heads": 2}
    cache = {"max_seq_len": SLOTS, "max_context_len": SLOTS, "use_kv_cache": True}
    theirs = construct_transformer(
        ModelArgs(vocab_size=256, norm_eps=1e-6, use_hf_rope=True, **sizes, **cache)
    )
    names = (
        "model.embed_tokens=tok_embeddings lm_head=output model.= self_attn=attention q_proj=wq "
        "k_proj=wk v_proj=wv o_proj=wo mlp=feed_forward gate_proj=w1 down_proj=w2 up_proj=w3 "
        "input_layernorm=attention_norm post_attention_layernorm=ffn_norm"
    )
    for name, weight in source.model(tiny).state_dict().items():
        for pair in names.split():
            name = name.replace(*pair.split("="))
        theirs.get_parameter(name).data = weight
    inputs = torch.tensor([[1]]), {"input_pos": torch.tensor([0])}
    program = theirs.eval().requires_grad_(False), inputs
    ran, result = llm(save(*program, enable_dynamic_shape=False))
    assert ran.status == 1 and "a buffer that it never initialised" in result.error
    ran, result = llm(save(*program, buffers=["cache"], enable_dynamic_shape=False))
    assert (ran.status, result.input_sets["last_slot@5"]) == (0, "SUCCESS"), ran.output


def test_a_program_of_another_recipe_has_a_cost_and_no_verdict(llm, tiny):
    """It is called as optimum-executorch's are."""
    convention = replace(ONE_TOKEN, longest=SLOTS - 1, every_position=True, logits=Logits.EVERY)
    rounded = decoder(tiny, convention)
    for weight in rounded.parameters():
        weight.mul_(64).round_().div_(64)
    program = save(rounded, convention.inputs([1, 2, 3], 0), convention.dynamic_shapes())
    ran, result = llm(program, "-l", "xnnpack_8da4w")
    assert (ran.status, result.result.name) == (1, "SKIPPED"), ran.output
    assert "another recipe" in result.error
    assert 1e-4 < result.language.kl_mean < 0.1
    ran, alone = llm(program, "--cost_only", "--max_kl=0.1")
    assert (ran.status, alone.result.name) == (0, "SKIPPED"), ran.output
    assert alone.language == result.language
    assert "Verdict: none" in ran.output


def test_another_models_program_is_wrong_use(llm):
    ran, _ = llm(save(torch.nn.Embedding(4, 256), (torch.tensor([[1]]),)))
    assert ran.status == 2
    assert "m.pte does not fit: forward has 1 inputs" in ran.output


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "name one flow"),
        (["--pte=absent.pte"], "cannot read absent.pte"),
        (["-l", "xnnpack", "--cost_only"], "--cost_only needs --pte"),
        (["-l", "xnnpack", "--text=latin.txt"], "latin.txt is not UTF-8"),
        (["-l", "xnnpack", "--text=latin.txt", "--html=latin.txt"], "cannot write latin.txt"),
    ],
)
def test_bad_flags_are_named(etconform, flags, cause):
    Path("latin.txt").write_bytes("café".encode("latin-1"))
    ran = etconform("llm", "tiny", *flags)
    assert (ran.status, cause in ran.output) == (2, True), ran.output
