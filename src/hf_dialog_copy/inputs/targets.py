"""What a model is trained to write: a reply's words, with private ones as copies or blanks."""

from collections.abc import Sequence
from typing import NamedTuple

from ..configuration import DialogConfig
from ..privacy.terms import is_stated
from ..text import Blank, Span, Text
from ..text.specifics import parts_of
from ..text.tokenizer import END_ID
from ..text.words import GLUE, split_words
from .batching import IGNORE_INDEX
from .encoding import EncodedPrompt

_SPECIFICS = (Blank.DATE, Blank.TIME, Blank.NUMBER)


class Target(NamedTuple):
    word: int
    label: int
    copy_only: bool = False


def ids_of_reply(reply: str, prompt: EncodedPrompt, config: DialogConfig) -> list[int]:
    """The words of a reply that is only to be scored, and its end."""
    words = prompt.facts.delexicalised(split_words(reply))
    return [*prompt.vocabulary.peek(words), END_ID][: config.max_reply_words]


def targets_of(
    reply: str, spans: Sequence[Span], prompt: EncodedPrompt, copies: bool
) -> list[Target]:
    """The reply as a model may learn it.

    Private words are taught only as copies from the context. Where the context lacks them, or
    the model never `copies`, they become a blank or, if of no known kind, are not taught at all.
    """
    vocabulary = prompt.vocabulary
    text = Text.of(reply)
    words = vocabulary.encode(text.words)
    glue = vocabulary.vocabulary[GLUE]
    in_context = {glue, *(word for turn in prompt.context if copies for word in turn.ids)}
    in_cases = {word for case in prompt.cases for turn in case for word in turn.ids}

    def is_reachable(word: int) -> bool:
        return word < len(vocabulary.vocabulary) or word in in_context or word in in_cases

    targets = [
        Target(word, word if is_reachable(word) else IGNORE_INDEX) for word in [*words, END_ID]
    ]
    for start, end, blank in reversed(spans):
        private = words[start:end]
        if in_context.issuperset(private):
            targets[start:end] = [Target(word, word, copy_only=word != glue) for word in private]
        elif blank == Blank.OMITTED or blank not in vocabulary.vocabulary:
            targets[start:end] = [Target(word, IGNORE_INDEX) for word in private]
        elif blank in _SPECIFICS and _is_reworded(text.between(start, end), private, prompt):
            continue
        else:
            targets[start:end] = [
                Target(vocabulary.vocabulary[blank], vocabulary.vocabulary[blank])
            ]
    return targets


def _is_reworded(specific: str, words: list[int], prompt: EncodedPrompt) -> bool:
    """Whether it only says in known words what was said, as "7 pm" for "seven in the evening"."""
    is_known = max(words) < len(prompt.vocabulary.vocabulary)
    return is_known and bool(parts_of(specific)) and is_stated(specific, prompt.facts.texts())
