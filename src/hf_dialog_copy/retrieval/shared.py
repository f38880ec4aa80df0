"""The wording that a snapshot may offer: what several customers were sent, as the lead has left it.

Suggestions, completions and `generate` all take it from here. docs/phrases.md has the rules.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..configuration import DialogConfig
from ..dialogue import Example, Turn
from ..privacy import Policy
from ..privacy.languages import languages_of
from ..privacy.swearing import swear_words, swears
from ..privacy.terms import Said, is_stated, learn_terms, said_in
from ..store import Entry
from ..store.entries import short_digest
from ..store.linking import customer_numbers
from ..text import Blank, Text
from ..text.phrases import PhraseKey, find_phrase
from ..text.runs import key_of_word, keys_of
from ..text.sentences import split_sentences
from .gaps import joined, kept_places
from .phrase_rules import PhraseRules
from .runs import ReplyWords, SharedRuns

_said_in = lru_cache(maxsize=32_768)(said_in)


@dataclass(frozen=True)
class Limits:
    """What any draft is held to. It has no text of the cases, so it can outlive their snapshot.

    Args:
        runs: Those that may be offered, or None if any may be.
        outdated: Those that the lead's rules have taken out of every reply.
        banned: The starts of retired and replaced phrases.
        approved: The lead's own wording, which is a source for details as a conversation is.
        languages: Those whose swearing is refused, if any is.
    """

    runs: SharedRuns | None
    outdated: SharedRuns | None
    banned: Sequence[PhraseKey]
    approved: Sequence[str]
    languages: tuple[str, ...]
    policy: Policy | None

    @cached_property
    def swear_keys(self) -> frozenset[int]:
        return _swear_keys(self.languages).difference(*map(keys_of, self.approved))

    def refuses(self, sentence: str) -> bool:
        """Whether it swears, or holds a phrase that is out of date."""
        if any(any(find_phrase(sentence, key)) for key in self.banned):
            return True
        if not (self.languages and swears(sentence, self.languages)):
            return False
        for text in (part.strip() for new in self.approved for part in split_sentences(new)):
            sentence = sentence.casefold().replace(text.casefold(), " ")
        return swears(sentence, self.languages)


@lru_cache(maxsize=8)
def _swear_keys(languages: tuple[str, ...]) -> frozenset[int]:
    entries = swear_words(languages) if languages else ()
    return frozenset(key_of_word(entry[0]) for entry in entries if len(entry) == 1)


class SharedWording:
    """
    Args:
        owners: [N] the place of each reply's conversation among the `entries`.
        words: Those of the `replies`.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        replies: Sequence[str],
        owners: np.ndarray,
        words: ReplyWords,
        config: DialogConfig,
        policy: Policy | None,
        rules: PhraseRules,
    ) -> None:
        least = config.min_customers if config.shares_only else 1
        numbers = customer_numbers(
            entries, policy.own.get(Blank.EMAIL.strip(), ()) if policy else ()
        )
        self.customers = numbers[owners]  # [N]

        edits, banned = rules.edits(replies)
        outdated = ReplyWords.of(edits)
        if policy:
            policy, unsettled = _settle_terms(entries, numbers, config, policy)
            for old, keys in unsettled.items():
                # A rule may name a reply's own figure, or the blank that is shown for it.
                if (new := _blanked(edits.get(old, old), keys, rules.replacements)) != old:
                    edits[old] = new if old in edits else rules.applied_to(new)
        self._edits, self._offered = edits, dict[tuple[str, int], list[int]]()
        self.words = words.replaced(  # as edited
            {n: edits[reply] for n, reply in enumerate(replies) if reply in edits} if edits else {}
        )
        runs = SharedRuns.of(self.words, self.customers, least) if least > 1 else None
        languages = policy.languages if policy else languages_of(replies)
        self.limits = Limits(
            runs,
            SharedRuns.lost(outdated, self.words) if banned else None,
            banned,
            rules.replacements,
            tuple(languages) if config.moderates else (),
            policy,
        )

    def edited(self, reply: str) -> str:
        """A stored reply under the lead's rules, with blanks for specifics that are no terms."""
        return self._edits.get(reply, reply)

    def edited_case(self, case: Example) -> Example:
        if (reply := self._edits.get(case.reply.content)) is None:
            return case
        turns = list(case.dialogue.turns)
        turns[case.position] = case.reply._replace(content=reply)
        return case._replace(dialogue=case.dialogue._replace(turns=turns))

    def may_offer(self, sentence: str) -> bool:
        runs = self.limits.runs
        is_whole = Blank.OMITTED.strip() not in sentence
        return is_whole and (not runs or runs.has(sentence)) and not self.limits.refuses(sentence)

    def offered(self, reply: str, start: int = 0) -> list[int]:
        """The places of an edited reply's sentences that may be offered, from that `start` on."""
        if (reply, start) not in self._offered:
            sentences = split_sentences(reply)
            are_kept = [n >= start and self.may_offer(text) for n, text in enumerate(sentences)]
            self._offered[reply, start] = kept_places(sentences, are_kept, self.words.opens_any)
        return self._offered[reply, start]

    def sendable(self, reply: str) -> str:
        """The same as a text."""
        return joined(split_sentences(reply), self.offered(reply))

    @cached_property
    def shares(self) -> np.ndarray:
        """[N] the share of each reply's words that are in shared sentences."""
        words, runs = self.words, self.limits.runs
        if not runs:
            return (words.lengths > 0).astype(float)
        sentences, starts = words.sentences()
        sizes = np.diff(starts, append=len(words.words)) * runs.has_sentences(sentences)
        replies = words.lengths.cumsum().searchsorted(starts, "right")
        return np.bincount(replies, sizes, len(words.lengths)) / words.lengths.clip(min=1)

    @cached_property
    def share(self) -> float:
        """The same for all the replies together."""
        return float(self.shares @ self.words.lengths / max(1, len(self.words.words)))


def _settle_terms(
    entries: Sequence[Entry], customers: np.ndarray, config: DialogConfig, policy: Policy
) -> tuple[Policy, dict[str, set[str]]]:
    """The policy with the terms that added replies have made, and for them the keys to blank."""
    role, told = config.reply_role, defaultdict[int, Said](dict)
    held = [(entry, customers[n]) for n, entry in enumerate(entries) if entry.possible_terms]
    for entry, customer in held:
        said = _said_in(tuple(entry.dialogue.turns), role)
        told[customer] |= {k: v for k, v in said.items() if short_digest(k) in entry.possible_terms}
    if new := learn_terms(((said, 1) for said in told.values()), config.min_customers):
        policy = replace(policy, terms=sorted({*policy.terms, *new}))
    others = {key for said in told.values() for key in said}.difference(policy.terms)
    replies = (t for entry, _ in held for t in entry.dialogue.turns if t.role == role and t.weight)
    return policy, {turn.content: others for turn in replies} if others else {}


def _blanked(reply: str, keys: set[str], approved: Sequence[str]) -> str:
    said = (
        specific for key, (specific, _) in _said_in((Turn("", reply),), "").items() if key in keys
    )
    spans = [specific.span for specific in said if not is_stated(specific.text, approved)]
    return Text.of(reply).blanked(spans) if spans else reply
