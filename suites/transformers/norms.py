"""RMS norm, as each family of models spells it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired, parameter
from etconform.suites.transformers.common import ANY_LENGTH, FEATURES, HEADS, WIDTH, Length

_EPSILON = 1e-6


def _normalized(x: Tensor) -> Tensor:
    x = x.float()
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + _EPSILON)


_FORMS = {
    "fused": lambda gain, x: F.rms_norm(x, x.shape[-1:], gain, _EPSILON),
    "llama": lambda gain, x: gain * _normalized(x).type_as(x),
    "gemma": lambda gain, x: (_normalized(x) * (1 + gain.float())).type_as(x),
}


@cases(form=["llama"], tier=Tier.SMOKE)
@cases(form=["fused", "gemma"], tier=Tier.CORE)
@cases(form=["llama"], per_head=[True])
@cases(form=["llama"], tokens=ANY_LENGTH)
@cases(form=["llama"], dtype=[torch.float16, torch.bfloat16])
def rms_norm(form: str, tokens: Length = 5, per_head: bool = False) -> Case:
    token = (HEADS, FEATURES) if per_head else (WIDTH,)
    return Case(Wired(_FORMS[form], parameter(token[-1])), [tensor((1, tokens, *token))])
