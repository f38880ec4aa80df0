"""Tells a question that an approved answer is for from one that only looks like it.

A sentence encoder puts "Do you deliver to Norway?" as near to "Do you deliver to Switzerland?" as
a paraphrase. An entailment model finds that the two contradict each other.
"""

import os
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any

import regex

from ..dialogue import Answer
from ..dialogue.answers import plain
from ..privacy.languages import content_words, languages_of, listed
from ..utils.devices import NO_HUB_KERNELS
from ..utils.progress import logger

ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"  # it reads only English
_VARIABLE = "DIALOG_COPY_ENTAILMENT_MODEL"
_MOST_CONTRADICTION, _LEAST_ENTAILMENT = 0.3, 0.5
_find_words = regex.compile(r"\p{Han}|[[\w']--\p{Han}]+", regex.V1).findall
_RUNNING = Lock()  # a fast tokenizer cannot be shared by threads


def asks_the_same(
    asked: str, question: str, answer: Answer, is_close: bool, may_run_model: bool
) -> bool:
    """Whether the `answer` is for what was `asked`, given the nearest `question` that it has.

    Args:
        is_close: Whether those two are near in meaning. If not, one has to follow from the other.
    """
    if plain(asked) == plain(question):
        return True
    languages = tuple(languages_of([asked, question]))
    letters = list(filter(str.isalpha, asked + question))
    is_english = languages == ("en",) and sum(map(str.isascii, letters)) > 0.95 * len(letters)
    says_all = _covers(asked, question, languages)
    adds = not _covers(" ".join([*answer.questions, answer.title, answer.text]), asked, languages)
    if not (may_run_model and is_english and (model := entailment_model())):
        # This strict test fails many a paraphrase, which is then offered as not reliable.
        is_turned = not listed("turning").isdisjoint(_words(asked) - _words(question))
        return is_close and (says_all or not answer.questions) and not (adds or is_turned)
    with _RUNNING:
        pairs = [(asked, question), (question, asked)]
        odds = model.predict(pairs, apply_softmax=True, show_progress_bar=False)
    against, follows = (odds[:, model.config.label2id[n]] for n in ("contradiction", "entailment"))
    # "What does it cost to return an item?" contradicts nothing, but asks something more.
    is_narrower = says_all and adds and follows[1] < _LEAST_ENTAILMENT
    is_alike = is_close or follows.max() >= _LEAST_ENTAILMENT
    return bool(against.max() <= _MOST_CONTRADICTION and is_alike and not is_narrower)


def _covers(text: str, other: str, languages: tuple[str, ...]) -> bool:
    """Whether it has all the telling words of the `other`, in the singular or the plural."""
    forms = {form for word in _words(text) for form in (word, word.removesuffix("s"), f"{word}s")}
    return content_words(other, languages) <= forms


def _words(text: str) -> set[str]:
    return set(_find_words(text.casefold().replace("’", "'")))


@cache
def entailment_model() -> Any:
    """From the Hub's cache, or else downloaded. None if it cannot be had, or is not wanted."""
    from sentence_transformers import CrossEncoder  # it takes seconds to import

    if (name := os.environ.get(_VARIABLE) or ENTAILMENT_MODEL) == "none":
        return None
    for is_local in True, False:
        with suppress(OSError):
            options = {"local_files_only": is_local, "model_kwargs": {**NO_HUB_KERNELS}}
            return CrossEncoder(name, device="cpu", **options)
    logger.warning(f"Cannot load {name}, so an approved answer is reliable only for its own words.")
    return None
