import random

import pytest

from etconform.harness.errors import UsageError
from etconform.harness.fuzzer import corpus
from etconform.harness.fuzzer.corpus import Corpus, Entry
from etconform.harness.fuzzer.model import Method, Model, Ref, Step, Tensor


def entry(operator):
    step = Step("v1", operator, [Ref("x0"), 1])
    return Entry(Model({"x0": Tensor("input", (2, 3), 0)}, (step,), (Method(("v1",)),)))


def test_only_a_model_that_reaches_something_new_is_kept(tmp_path):
    kept, offers = Corpus(tmp_path), {"add.Scalar": [1, 2], "mul.Scalar": [2], "sub.Scalar": [2, 3]}
    for operator, lines in offers.items():
        kept.offer(entry(operator), {("file", 0, line) for line in lines})
    parents = [kept.parent(random.Random(seed)) for seed in range(20)]
    for entries in (parents, Corpus(tmp_path).stored().values()):
        assert {one.model.steps[0].operator for one in entries} == {"add.Scalar", "sub.Scalar"}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format":1}', '"form', "malformed"),
        ('"format":1', '"format":2', "format 2"),
        ('"returns":["v1"]', '"returns":["v2"]', "not defined"),
        ("[2,3]", "[99999,99999]", "too large"),
        ('"float32"', '"load"', "no dtype"),
        ("softmax.int", "save.default", "no ATen operator"),
        ("softmax.int", "from_file.out", "no ATen operator"),
        ('"name":"v1"', '"name":"print()"', "matching regex"),
        ("},1]", "},7]", "Dimension out of range"),
    ],
)
def test_a_damaged_entry_is_named(tmp_path, old, new, words):
    Corpus(tmp_path).offer(entry("softmax.int"), {("file", 0, 1)})
    [path] = tmp_path.iterdir()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UsageError, match=f"{path.name} is damaged.*{words}"):
        corpus.check(Corpus(tmp_path).stored(), None)
