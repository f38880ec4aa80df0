"""Takes sentences out of a reply, with those that would mislead without them."""

import re
from collections.abc import Callable, Iterable, Sequence

from ..privacy.languages import listed

_REFERRING = listed("referring")
_is_a_step = re.compile(r"\d\d?[.)] ").match
_find_words = re.compile(r"\w+").findall


def joined(sentences: Sequence[str], places: Iterable[int]) -> str:
    return "".join(sentences[place] for place in places).strip()


def may_end(sentences: Sequence[str], place: int) -> bool:
    """Whether a message that stops after this sentence is whole, though more followed.

    >>> [may_end(["Do this:\\n", "1. Stop.\\n", "2. Go.\\n", "Bye."], n) for n in range(4)]
    [False, False, True, True]
    """
    if place + 1 == len(sentences):
        return True
    last, following = sentences[place].rstrip()[-1:], sentences[place + 1]
    goes_on = following[:1] in ",;" or (last.isalnum() and following[:1].islower())
    return not (last in ",;，" or goes_on or leads_into(sentences[place], following))


def leads_into(text: str, following: str) -> bool:
    """As a colon does, or a step of a list."""
    return text.rstrip().endswith((":", "：")) or bool(_is_a_step(following))


def kept_places(
    sentences: Sequence[str],
    are_kept: Sequence[bool],
    stands_alone: Callable[[str], bool] = lambda sentence: False,
) -> list[int]:
    """
    Args:
        stands_alone: Whether a sentence is known to need none before it, whatever its words.

    >>> kept_places(["Hi. ", "Take a photo. ", "Send it to me. ", "Thanks."], [1, 0, 1, 1])
    [0, 3]
    """
    kept, is_after_gap = list[int](), False
    for place, (sentence, is_kept) in enumerate(zip(sentences, are_kept, strict=True)):
        if is_kept and is_after_gap and _REFERRING.intersection(_find_words(sentence.casefold())):
            is_kept = stands_alone(sentence)
        if is_after_gap := not is_kept:
            if kept and sentences[kept[-1]].rstrip().endswith((":", "：")):
                kept.pop()
            if _is_a_step(sentence):
                break  # the later steps of a list would mislead
        else:
            kept.append(place)
    return kept
