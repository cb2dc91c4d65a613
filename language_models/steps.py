"""The calls that the verdict judges, each named for what a failure of it means."""

from collections.abc import Iterator
from typing import NamedTuple

from etconform.language_models.request import LONGEST
from etconform.language_models.source import Text

SECOND_PROMPT = "second_prompt"
_PROMPT, _ONE_BY_ONE = 8, 3


class Step(NamedTuple):
    name: str
    tokens: list[int]
    start: int


def in_pieces(name: str, tokens: list[int], start: int, end: int, longest: int) -> Iterator[Step]:
    """Feeds `tokens[start:end]`. Each name says where its tokens go."""
    for at in range(start, end, longest):
        piece = tokens[at : min(at + longest, end)]
        yield Step(f"{name}@{at}", piece, at)


def second_prompt(text: Text, length: int, longest: int) -> Iterator[Step]:
    tokens = text.prompt(max(length, 2), skip=len(text.tokens) // 2)
    return in_pieces(SECOND_PROMPT, tokens, 0, len(tokens), longest)


def judged(text: Text, slots: int, longest: int, is_whole_cache: bool) -> Iterator[Step]:
    """`slots` are filled once. Then the program starts again at 0, with no reset, as apps do."""
    first, longest = text.prompt(slots), min(longest, LONGEST)
    length = min(_PROMPT, longest, slots // 2)
    yield from in_pieces("prefill", first, 0, length, longest)
    yield from in_pieces("decode", first, length, length + 1, 1)
    yield from in_pieces("fill" if longest > 1 else "decode", first, length + 1, slots - 1, longest)
    yield from in_pieces("last_slot" if is_whole_cache else "decode", first, slots - 1, slots, 1)
    yield from second_prompt(text, length, longest)
    if longest > 1:
        yield from in_pieces("token_by_token", first, 0, min(_ONE_BY_ONE, length), 1)
