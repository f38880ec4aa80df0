"""Finds the private words of past conversations, and puts blanks in their place."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..dialogue import Dialogue, Turn
from ..dialogue.duplicates import conversations, customers_in
from ..text import Span, Text
from .details import Detail, Kind, key_of
from .languages import LANGUAGES, languages_of
from .learning import Conversation, Mention, learn
from .people import KnownPeople
from .policy import Policy, covered
from .terms import learn_terms, possible_terms, said_in


class Redactor:
    """Learns from `dialogues` what is public, beyond what an earlier `policy` holds.

    Args:
        min_customers: The fewest that a standing term needs.
        is_addition: Leave in what could be a term, for the bank to judge once it has more replies.
    """

    def __init__(
        self,
        dialogues: Sequence[Dialogue],
        reply_role: str,
        policy: Policy | None = None,
        min_customers: int = 2,
        is_addition: bool = False,
    ) -> None:
        policy = policy or Policy()
        texts = [turn.content for dialogue in dialogues for turn in dialogue.turns]
        spoken = {*policy.languages, *languages_of(texts)}
        self.policy = replace(policy, languages=[code for code in LANGUAGES if code in spoken])
        self._reply_role = reply_role
        self._recognisers = self.policy.recognisers
        self._private: dict[int, tuple[Dialogue, list[list[Span]]]] = {}
        self._found: dict[str, tuple[Text, list[Detail]]] = {}
        read = [
            Conversation(
                [mention for dialogue in group for mention in self._mentions(dialogue)],
                customers_in(group),
                {key for dialogue in group for key in dialogue.customer_keys(reply_role)},
            )
            for group in conversations(dialogues)
        ]
        self.policy, self._people = learn(read, self.policy)
        # A term is saved with its neighbouring words, which must not be anybody's name.
        stored = [blanked(dialogue, self._details_in(dialogue)) for dialogue in dialogues]
        longest = (
            (max(g, key=lambda d: len(d.turns)), customers_in(g)) for g in conversations(stored)
        )
        said = [(said_in(dialogue.turns, reply_role), weight) for dialogue, weight in longest]
        terms = {*self.policy.terms, *learn_terms(said, min_customers)}
        self.policy = replace(self.policy, terms=sorted(terms))
        self._unblanked = possible_terms([its for its, _ in said]) if is_addition else set()

    def private_in(self, dialogue: Dialogue) -> list[Sequence[Span]]:
        """Where each turn has private words and, if it is a reply, specifics of its own."""
        return [
            sorted([*spans, *self._specifics(turn, spans)]) or ()
            for turn, spans in zip(dialogue.turns, self._details_in(dialogue), strict=True)
        ]

    def _specifics(self, turn: Turn, private: list[Span]) -> list[Span]:
        if turn.role != self._reply_role:
            return []
        return self.policy.specifics_in(*self._read(turn.content), private, self._unblanked)

    def _details_in(self, dialogue: Dialogue) -> list[list[Span]]:
        """A name given once is a name in all the turns."""
        if id(dialogue) in self._private:
            return self._private[id(dialogue)][1]
        policy, turns = self.policy, [self._read(turn.content) for turn in dialogue.turns]
        details = [detail for _, found in turns for detail in found]
        named = (d for d in details if policy.names_a_person(d) and policy.is_private(d))
        names = {key_of(word) for detail in named for word in detail.text.split()}
        names |= {d.key for d in details if d.kind is Kind.CAPITALISED and d.key in self._people}
        known = self._known_in(dialogue).blanks_in
        private = [policy.private_in(text, found, names, known(text)) for text, found in turns]
        self._private[id(dialogue)] = dialogue, private  # held, so that its id stays its own
        return private

    def words_outside(self, dialogue: Dialogue, private: Sequence[Sequence[Span]]) -> Iterator[str]:
        """All the dialogue's words but the `private` ones."""
        for turn, spans in zip(dialogue.turns, private, strict=True):
            words, start = self._read(turn.content)[0].words, 0
            for span in spans:
                yield from words[start : span.start]
                start = span.end
            yield from words[start:]

    def _known_in(self, dialogue: Dialogue) -> KnownPeople:
        return KnownPeople(dialogue.people, self._reply_role, self._recognisers.lexicon)

    def _read(self, content: str) -> tuple[Text, list[Detail]]:
        if content not in self._found:
            text = Text.of(content)
            self._found[content] = text, self._recognisers.find(text)
        return self._found[content]

    def _mentions(self, dialogue: Dialogue) -> Iterator[Mention]:
        told: set[str] = set()  # by anybody but the agent
        known = self._known_in(dialogue)
        for turn in dialogue.turns:
            is_agents = turn.role == self._reply_role
            text, details = self._read(turn.content)
            declared = covered(text, self.policy.private).union(known.blanks_in(text))
            for detail in (d for d in details if declared.isdisjoint(range(d.start, d.end))):
                yield Mention(detail, is_agents, is_agents and detail.key not in told)
                if not is_agents:
                    told.add(detail.key)


def blanked(dialogue: Dialogue, private: Sequence[Sequence[Span]]) -> Dialogue:
    """The dialogue with blanks in place of each turn's `private` words."""
    turns = [
        turn._replace(content=Text.of(turn.content).blanked(spans)) if spans else turn
        for turn, spans in zip(dialogue.turns, private, strict=True)
    ]
    return dialogue._replace(turns=turns)
