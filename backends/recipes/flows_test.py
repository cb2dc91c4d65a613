import pytest

from etconform.backends.recipes.flows import FLOWS
from etconform.suites import recipes

BY_NAME = {flow.name: flow for flow in FLOWS}


@pytest.mark.parametrize("name", [name for name in BY_NAME if "arm64" in name])
def test_a_target_recipe_has_a_row_for_each_model(name):
    models = {named_case.id for named_case in recipes.named_cases()} - {"recipes/fallback"}
    assert BY_NAME[name].cases.keys() - {"recipes/fallback"} == models


def test_the_kinds_of_cell():
    int8, snapdragon = BY_NAME["ios-arm64-coreml-int8"], BY_NAME["android-arm64-snapdragon-fp16"]
    bounded, lowered = int8.for_case("recipes/mv2"), int8.for_case("recipes/ic3")
    assert (bounded.tolerance, bounded.min_sqnr) == ((0.2, 0.2), 20)
    assert "no numeric bound" in lowered.why_only_lowers() and lowered.min_sqnr is None
    assert bounded.partitions == lowered.partitions == ["CoreMLBackend"]
    assert snapdragon.tries("recipes/mv2") and not snapdragon.tries("recipes/vit")
    assert snapdragon.for_case("my_model").partitions is None
