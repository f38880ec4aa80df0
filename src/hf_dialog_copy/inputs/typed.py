"""Half-typed text as words, and the words that it may turn into."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from ..text import Text, is_unspaced
from ..text.runs import END, key_of_word
from ..text.similarity import END_HASH, START_HASH, exact_hash
from ..text.tokenizer import END_ID, ExtendedVocabulary
from ..text.words import GLUE, split_words
from .facts import Facts


class TypedWords:
    def __init__(self, typed: str, facts: Facts) -> None:
        self.words = facts.delexicalised(split_words(typed)) if typed else []

    def __len__(self) -> int:
        return len(self.words)

    def rest(self, place: int) -> str:
        """The text from this word on, spaced as a single word would be."""
        return "" if self.words[place] == GLUE else "".join(Text(self.words[place:]).pieces)


class WordIndex:
    """Words by their first letters, whatever their case."""

    def __init__(self, vocabulary: dict[str, int]) -> None:
        self.by_id = {number: word for word, number in vocabulary.items() if number > END_ID}
        pairs = sorted(
            (word.lower(), number)
            for number, word in self.by_id.items()
            if len(word.lower()) == len(word)
        )
        self._keys, self._ids = [key for key, _ in pairs], np.array([n for _, n in pairs], int)
        self.hashes = {exact_hash(word): number for number, word in self.by_id.items()}
        self.by_key = defaultdict(list)
        for number, word in self.by_id.items():
            self.by_key[key_of_word(word)].append(number)
        self.after_break = np.array([n for n, word in self.by_id.items() if _breaks(word)], int)

    def beginning_with(self, start: str) -> np.ndarray:
        """The ids of the longer words."""
        low = start.lower()
        return self._ids[
            bisect_left(self._keys, f"{low}\0") : bisect_left(self._keys, f"{low}\U0010ffff")
        ]


def _breaks(word: str) -> bool:
    return word[0].isspace() or bool(is_unspaced(word))


class WordTable:
    """One prompt's words: the model's own, which `known` indexes, and the unknown ones."""

    def __init__(self, known: WordIndex, vocabulary: ExtendedVocabulary) -> None:
        self._vocabulary, self._indexes = vocabulary, (known, WordIndex(vocabulary.unknown))
        self._after_break = np.zeros(len(self), np.float32)
        self._after_break[[END_ID, *known.after_break, *self._indexes[1].after_break]] = 1

    def __len__(self) -> int:
        return len(self._vocabulary)

    def id_of(self, word: str) -> int:
        """Past the end of the table, if it is in no source."""
        return self._vocabulary.peek([word])[0]

    def text_of(self, number: int) -> str:
        """The end of the turn has no text."""
        known, unknown = self._indexes
        return known.by_id.get(number) or unknown.by_id.get(number, "")

    def beginning_with(self, start: str) -> np.ndarray:
        return (
            np.concatenate([index.beginning_with(start) for index in self._indexes])
            if start
            else np.zeros(0, int)
        )

    def having(self, keys: Collection[int]) -> np.ndarray:
        """[V] whether each word has one of these keys. The end of the turn ends a sentence too."""
        known, unknown = (index.by_key for index in self._indexes)
        mask = np.zeros(len(self), bool)
        mask[[n for key in keys for ids in (known, unknown) for n in ids.get(key, ())]] = True
        mask[END_ID] = END in keys
        return mask

    def hashes_of(self, written: Sequence[int], count: int) -> list[int]:
        """Those of a reply's last `count` words, as the bank has them."""
        return [START_HASH, *(exact_hash(self.text_of(n)) for n in written[-count:])][-count:]

    def ids_of_hashes(self, hashes: np.ndarray) -> np.ndarray:
        """0 for a word that is not in the table."""
        known, unknown = (index.hashes for index in self._indexes)
        distinct, places = np.unique(hashes, return_inverse=True)
        ids = [
            END_ID if h == END_HASH else known.get(h) or unknown.get(h, 0)
            for h in distinct.tolist()
        ]
        return np.array(ids, int)[places]

    def shown_after(self, before: Sequence[int], word: str) -> str:
        """A word's text where it follows these."""
        last = [self.text_of(before[-1])] if before else [GLUE]
        return Text([*last, word]).pieces[1]

    def chance_of_break(self, probs: np.ndarray) -> float:
        """That a space or the end comes next, so that no mark belongs to the last word."""
        return float((probs * self._after_break).sum())
