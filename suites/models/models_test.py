import pytest
import torch

from etconform.harness.stages import build
from etconform.suites import models

CASES = {named_case.id.removeprefix("models/"): named_case for named_case in models.named_cases()}


def test_there_are_thirty_models():
    assert len({named_case.base_name for named_case in CASES.values()}) >= 30


# With their libraries' own weights, these give under 1e-3, and nearly the same for any image.
@pytest.mark.parametrize("name", ["mobilenet_v2", "mnasnet1_0", "efficientnet_b4"])
def test_outputs_have_a_realistic_scale_and_follow_the_input(name):
    built = build.build(CASES[f"{name}[dynamic=batch+size]"], 0)
    one, other = built.module(*built.input_sets[0].args)
    assert 0.3 < one.std() < 3
    assert (one - other).std() > one.std() / 20
    assert len({call.args[0].shape for call in built.input_sets}) == 3


@pytest.mark.parametrize("name", ["llama", "qwen3", "gemma3"])
def test_the_decoders_steps_add_up_to_one_pass_over_the_text(name):
    built = build.build(CASES[f"{name}[dynamic=length]"], 0)
    steps = torch.cat([built.module(*call.args) for call in built.input_sets], 1)
    text = torch.cat([call.args[0] for call in built.input_sets], 1)
    whole = built.module.model(input_ids=text, use_cache=False).logits
    torch.testing.assert_close(steps, whole, atol=1e-4, rtol=0)
