"""Converts between a model's words and the tokenizer's ids, of which one word may take several."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor
from transformers import TokenizersBackend

from ..text.tokenizer import END, END_ID, FIRST_BYTE_ID, PAD_ID, ExtendedVocabulary, spell
from ..text.words import GLUE, split_words

Spelled = Sequence[tuple[int, list[int]]]  # each word's id, and the tokenizer's ids for it


def spelled_scores(spelled: Spelled, scores: Tensor, size: int) -> Tensor:
    """Scores by word [words, extended vocabulary] as scores by id [ids, `size`].

    A spelled word's first id takes its score, and its other ids are certain. The unknown words
    that were not chosen pool their scores in the padding id, so each row keeps its sum.
    """
    blocks = [scores[:0, :size]]
    for (word, spelling), row in zip(spelled, scores, strict=False):
        block = row.new_full((len(spelling), size), -torch.inf)
        block[range(len(spelling)), spelling] = 0
        if spelling:
            others = row.clone()
            others[word] = -torch.inf
            block[0] = others[:size]
            block[0, PAD_ID] = others[size:].logsumexp(0)
            block[0, spelling[0]] = block[0, spelling[0]].clone().logaddexp(row[word])
        blocks.append(block)
    return torch.cat(blocks)


def align(ids: list[int], tokenizer: TokenizersBackend, vocabulary: ExtendedVocabulary) -> Spelled:
    """Split a reply's `ids` into words. Spaces are not counted: the two mark them differently."""
    has_ended = ids[-1:] == [END_ID]
    words = split_words(str(tokenizer.decode(ids[: len(ids) - has_ended]))) + [END] * has_ended
    words = words or [GLUE] * bool(ids)
    spelled: Spelled = [(word, []) for word in vocabulary.encode(words)]
    ends, place, offset = list(accumulate(map(_width, words))), 0, 0
    for token, text in zip(ids, tokenizer.convert_ids_to_tokens(ids), strict=True):
        while place + 1 < len(words) and ends[place] <= offset and spelled[place] != (token, []):
            place += 1
        spelled[place][1].append(token)
        offset += [token] != spell(" ") if FIRST_BYTE_ID <= token < END_ID else _width(text)
    return spelled


def _width(text: str) -> int:
    return len(text.replace(GLUE, "").replace(" ", "").encode())
