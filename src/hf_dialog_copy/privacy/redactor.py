"""Decides which words belong to one conversation and not to the company. See docs/privacy.md."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, TypeVar

from ..copies import conversations, customers_in
from ..dialogue import Dialogue
from ..roles import COMMON_ROLES
from ..words import GLUE, Blank, Shape, is_unspaced, join_words, shape_of, split_words
from .details import Detail, Kind, find_details, may_be_surname, slot_before

MIN_CONVERSATIONS = 3  # that must share a word before a model may know it
_MIN_SLOT_SHARE = 0.5
_ANNOUNCED_SHARE, _ANNOUNCED_COUNT = 0.02, 10
_MIN_ROLE_SHARE = 0.25

_BLANK_OF_SHAPE = {
    Shape.WORD: Blank.OMITTED,
    Shape.NAME: Blank.NAME,
    Shape.NUMBER: Blank.NUMBER,
    Shape.CODE: Blank.NUMBER,
    Shape.PHONE: Blank.PHONE,
    Shape.EMAIL: Blank.EMAIL,
    Shape.LINK: Blank.LINK,
}

Item = TypeVar("Item", bound=Hashable)
Groups = Sequence[Sequence[Dialogue]]  # from `copies.conversations`
Key = tuple[Kind, str]  # a detail's kind and text
Marks = list[str | None]  # for each word of a turn, the blank that hides it


class Span(NamedTuple):
    """Private words of a turn."""

    start: int
    end: int
    blank: str


def _count(groups: Groups, items_of: Callable[[Dialogue], Iterable[Item]]) -> Counter[Item]:
    """In how many conversations each item occurs."""
    counts: Counter[Item] = Counter()
    for group in groups:
        items = {item for dialogue in group for item in items_of(dialogue)}
        for _ in range(customers_in(group)):
            counts.update(items)
    return counts


def shared_roles(groups: Groups) -> set[str]:
    """Speakers that are a role and not a person's name. A corpus's role numbers count as roles."""
    counts = _count(groups, lambda dialogue: (turn.role for turn in dialogue.turns))
    enough = max(MIN_CONVERSATIONS + 2, _MIN_ROLE_SHARE * len(groups))
    return {r for r, count in counts.items() if count >= enough or r in COMMON_ROLES or len(r) == 1}


class NoRedactor:
    """Privacy switched off. Words of one conversation stay unknown, so that copying is learnt."""

    def __init__(self, groups: Groups, reply_role: str, stored: Sequence[Dialogue] = ()) -> None:
        groups = [*groups, *conversations(stored)]
        counts = _count(groups, lambda d: (w for t in d.turns for w in split_words(t.content)))
        self.words = _commonest(counts, 2)

    def private_in(self, dialogue: Dialogue) -> list[Sequence[Span]]:
        return [()] * len(dialogue.turns)


class Redactor:
    """Learns what is public from the training conversations. All else is private."""

    def __init__(self, groups: Groups, reply_role: str, stored: Sequence[Dialogue] = ()) -> None:
        """`stored` are the dialogues of a bank. The details that they show are public."""
        self._reply_role = reply_role
        # Blanking makes strangers' dialogues look like copies, so only ids can group these.
        by_id = groupby(sorted(stored, key=lambda d: d.id), lambda d: d.id)
        groups = [*groups, *(list(group) for _, group in by_id)]
        self._analysed: dict[str, tuple[tuple[str, ...], tuple[Detail, ...]]] = {}
        shown = (
            d for dialogue in stored for t in dialogue.turns for d in self._analyse(t.content)[1]
        )
        self._public = self._public_details(groups) | {(d.kind, d.text) for d in shown}
        self._pairs = set(_commonest(_count(groups, self._character_pairs), MIN_CONVERSATIONS))
        words = _commonest(_count(groups, self._words_outside_details), MIN_CONVERSATIONS)
        self.words = [word for word in words if word.strip() != Blank.OMITTED.strip()]
        self._common = {GLUE, *self.words, *Blank.ALL, *Blank.BY_TEXT}

    def private_in(self, dialogue: Dialogue) -> list[Sequence[Span]]:
        """Where each turn has private words."""
        return [
            _spans([mark or self._if_rare(word) for word, mark in zip(words, marks, strict=True)])
            if any(marks) or not self._common.issuperset(words)
            else ()
            for words, marks in self._marked(dialogue)
        ]

    def _if_rare(self, word: str) -> str | None:
        if word in self._common or word.isspace():
            return None
        is_common_word_recased = word.lower() in self._common
        return Blank.OMITTED if is_common_word_recased else _BLANK_OF_SHAPE[shape_of(word)]

    def _analyse(self, text: str) -> tuple[tuple[str, ...], tuple[Detail, ...]]:
        if text not in self._analysed:
            words = tuple(split_words(text))
            self._analysed[text] = words, tuple(find_details(text, words))
        return self._analysed[text]

    def _public_details(self, groups: Groups) -> set[Key]:
        """Phrases that are common, and other details that the company itself announces."""
        phrases = _count(groups, self._phrases)
        public = {(Kind.PHRASE, text) for text in _commonest(phrases, MIN_CONVERSATIONS)}

        counts = _count(groups, lambda dialogue: (key for key, _ in self._introduced(dialogue)))
        shares = _slot_shares(_count(groups, self._introduced))
        announced = max(_ANNOUNCED_COUNT, _ANNOUNCED_SHARE * len(groups))
        for (kind, text), count in counts.items():
            is_predictable = count >= MIN_CONVERSATIONS and shares[kind, text] >= _MIN_SLOT_SHARE
            if is_predictable or (kind is Kind.IDENTIFIER and count >= announced):
                public.add((kind, text))
        return public

    def _phrases(self, dialogue: Dialogue) -> Iterator[str]:
        for turn in dialogue.turns:
            yield from (d.text for d in self._analyse(turn.content)[1] if d.kind is Kind.PHRASE)

    def _introduced(self, dialogue: Dialogue) -> Iterator[tuple[Key, str]]:
        """The details that the replying role says before anybody else has."""
        said: set[str] = set()
        for turn in dialogue.turns:
            words, details = self._analyse(turn.content)
            if turn.role == self._reply_role:
                for d in details:
                    if d.kind is not Kind.PHRASE and not said.issuperset(words[d.start : d.end]):
                        yield (d.kind, d.text), d.slot + d.blank
                # What a stored blank hid still counts against the other details in its place.
                for place, word in enumerate(words):
                    if blank := Blank.BY_TEXT.get(word.strip()):
                        yield (Kind.IDENTIFIER, blank), slot_before(words, place) + blank
            said.update(words)

    def _character_pairs(self, dialogue: Dialogue) -> Iterator[str]:
        for turn in dialogue.turns:
            if not turn.content.isascii():
                pairs = pairwise(self._analyse(turn.content)[0])
                yield from (a + b for a, b in pairs if is_unspaced(a) and is_unspaced(b))

    def _words_outside_details(self, dialogue: Dialogue) -> Iterator[str]:
        for words, marks in self._marked(dialogue):
            yield from (word for word, mark in zip(words, marks, strict=True) if not mark)

    def _marked(self, dialogue: Dialogue) -> list[tuple[tuple[str, ...], Marks]]:
        """Each turn's words, with the private details among them marked."""
        marked = []
        names: set[str] = set()
        for turn in dialogue.turns:
            words, details = self._analyse(turn.content)
            marks: Marks = [None] * len(words)
            if not turn.content.isascii():
                marks = self._odd_characters(words)
            for d in reversed(details):
                if (d.kind, d.text) not in self._public:
                    marks[d.start : d.end] = [d.blank] * (d.end - d.start)
                    if d.kind is Kind.PERSON:
                        names.update(w for w in words[d.start : d.end] if shape_of(w) is Shape.NAME)
            marked.append((words, marks))
        for words, marks in marked if names else ():
            marks[:] = [
                m or (Blank.NAME if w in names else None) for w, m in zip(words, marks, strict=True)
            ]
        return marked

    def _odd_characters(self, words: Sequence[str]) -> Marks:
        """In a script without spaces, a rare word shows as a character in no common pair."""
        marks: Marks = []
        for unspaced, group in groupby(words, lambda word: bool(is_unspaced(word))):
            run = list(group)
            if not unspaced or len(run) == 1:
                marks += [None] * len(run)
                continue
            common = [False, *(a + b in self._pairs for a, b in pairwise(run)), False]
            odd = {index for index, sides in enumerate(pairwise(common)) if not any(sides)}
            given_names = {i + step for i in odd if may_be_surname(run[i]) for step in (1, 2)}
            hidden = odd | given_names
            marks += [Blank.OMITTED if index in hidden else None for index in range(len(run))]
        return marks


def _slot_shares(counts: Counter[tuple[Key, str]]) -> dict[Key, float]:
    """For each detail, how often the words before it lead to it and not to another of its kind."""
    slot_totals: Counter[str] = Counter()
    key_totals: Counter[Key] = Counter()
    for (key, slot), count in counts.items():
        slot_totals[slot] += count
        key_totals[key] += count
    shares: dict[Key, float] = defaultdict(float)
    for (key, slot), count in counts.items():
        shares[key] += count / key_totals[key] * count / slot_totals[slot]
    return shares


def _commonest(counts: Counter[str], minimum: int) -> list[str]:
    kept = (item for item, count in counts.items() if count >= minimum)
    return sorted(kept, key=lambda item: (-counts[item], item))


def _spans(marks: Marks) -> list[Span]:
    spans, start = [], 0
    for blank, run in groupby(marks):
        end = start + len(list(run))
        if blank:
            spans.append(Span(start, end, blank))
        start = end
    return spans


def blanked(dialogue: Dialogue, private: Sequence[Sequence[Span]]) -> Dialogue:
    """The dialogue with blanks in place of each turn's `private` words."""
    turns = [
        turn._replace(content=_blanked(split_words(turn.content), spans)) if spans else turn
        for turn, spans in zip(dialogue.turns, private, strict=True)
    ]
    return Dialogue(dialogue.id, turns)


def _blanked(words: list[str], spans: Sequence[Span]) -> str:
    for start, end, blank in reversed(spans):
        words[start:end] = [blank if words[start].startswith(" ") else blank.strip()]
    return join_words(words)
