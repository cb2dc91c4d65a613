import pytest
import torch

from etconform.harness.stages import build
from etconform.suites import models

LISTINGS = {listing.id.removeprefix("models/"): listing for listing in models.listings()}


def test_there_are_thirty_models():
    assert len({listing.base_name for listing in LISTINGS.values()}) >= 30


# With their libraries' own weights, these give under 1e-3, and nearly the same for any image.
@pytest.mark.parametrize("name", ["mobilenet_v2", "mnasnet1_0", "efficientnet_b4"])
def test_outputs_have_a_realistic_scale_and_follow_the_input(name):
    subject = build.build(LISTINGS[f"{name}[dynamic=batch+size]"], 0)
    one, other = subject.module(*subject.input_sets[0].args)
    assert 0.3 < one.std() < 3
    assert (one - other).std() > one.std() / 20
    assert len({call.args[0].shape for call in subject.input_sets}) == 3


def test_the_decoders_steps_add_up_to_one_pass_over_the_text():
    subject = build.build(LISTINGS["llama[dynamic=length]"], 0)
    steps = torch.cat([subject.module(*call.args) for call in subject.input_sets], 1)
    text = torch.cat([call.args[0] for call in subject.input_sets], 1)
    whole = subject.module.model(input_ids=text, use_cache=False).logits
    torch.testing.assert_close(steps, whole, atol=1e-4, rtol=0)
