"""Takes sentences out of a reply, with those that would mislead without them."""

import re
from collections.abc import Callable, Sequence

from ..privacy.languages import listed

_REFERRING = listed("referring")
_is_a_step = re.compile(r"\d\d?[.)] ").match
_find_words = re.compile(r"\w+").findall


def kept_part(
    sentences: Sequence[str],
    are_kept: Sequence[bool],
    stands_alone: Callable[[str], bool] = lambda sentence: False,
) -> str:
    """
    Args:
        stands_alone: Whether a sentence is known to need none before it, whatever its words.

    >>> kept_part(["Hi. ", "Take a photo. ", "Send it to me. ", "Thanks."], [1, 0, 1, 1])
    'Hi. Thanks.'
    """
    kept, is_after_gap = list[str](), False
    for sentence, is_kept in zip(sentences, are_kept, strict=True):
        if is_kept and is_after_gap and _REFERRING.intersection(_find_words(sentence.casefold())):
            is_kept = stands_alone(sentence)
        if is_after_gap := not is_kept:
            if kept and kept[-1].rstrip().endswith((":", "：")):
                kept.pop()
            if _is_a_step(sentence):
                break  # the later steps of a list would mislead
        else:
            kept.append(sentence)
    return "".join(kept).strip()
