"""Works out from conversations which details are the company's. docs/privacy.md has the rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from ..text import Blank
from .details import Cue, Detail, Kind
from .lexicon import Lexicon
from .policy import Policy

SEVERAL = 3  # customers
MANY = 11  # more than the tickets that one customer plausibly opens without being recognised
_MIN_SLOT_SHARE = 0.5
_MIN_PERSON_SHARE, _MIN_THING_SHARE = 1 / 3, 1 / 6
_MIN_LINKING_LENGTH = 6


class Mention(NamedTuple):
    detail: Detail
    is_agents: bool
    is_unprompted: bool  # the agent's, and nobody else in the conversation has said it yet


class Conversation(NamedTuple):
    mentions: list[Mention]
    weight: int  # how many customers it stands for: more than one if it has many identical copies
    customer: Collection[str] = ()  # the ids and addresses that its source gives


@dataclass
class _Evidence:
    """For one detail, how many customers' conversations show each thing."""

    detail: Detail
    held: int = 0
    unprompted: int = 0
    cues: Counter[Cue] = field(default_factory=Counter)
    slots: Counter[str] = field(default_factory=Counter)  # where it was brought up
    places: Counter[str] = field(default_factory=Counter)  # where it had a capital

    def add(self, mentions: Sequence[Mention], weight: int) -> None:
        """Count one customer's mentions."""
        details = [mention.detail for mention in mentions]
        self.detail = max([self.detail, *details], key=_rank)
        slots = {d.slot for d, _, unprompted in mentions if unprompted and d.cue is not Cue.PERSON}
        self.held += weight
        self.unprompted += weight * bool(slots)
        for cue in {detail.cue for detail in details}:
            self.cues[cue] += weight
        for slot in slots:
            self.slots[slot] += weight
        for slot in {detail.slot for detail in details if detail.text.istitle()}:
            self.places[slot] += weight


def learn(conversations: Sequence[Conversation], policy: Policy) -> tuple[Policy, set[str]]:
    """`policy` with what these conversations add to it, and the keys of people's names in them."""
    lexicon = policy.recognisers.lexicon
    customers = _customers(conversations)
    identifiers, words = _evidence(customers)
    policy = _with_words(policy, filter(_is_thing, words))
    slots = {*policy.name_slots, *_name_slots(words, policy)}
    policy = replace(policy, name_slots=sorted(slots))

    people = {e.detail.key for e in words if _is_person(e, slots)}
    public = (e for e in words if e.detail.key not in people and _is_public(e, lexicon))
    policy = _with_words(policy, public)

    own = defaultdict(list, {blank: list(texts) for blank, texts in policy.own.items()})
    for detail in _own_identifiers(identifiers, policy):
        if policy.is_private(detail):
            own[detail.blank.strip()].append(detail.text)
    return replace(policy, own=dict(own)), people


def _with_words(policy: Policy, found: Iterable[_Evidence]) -> Policy:
    details = (evidence.detail._replace(cue=Cue.NONE, slot="") for evidence in found)
    return replace(
        policy, words=[*policy.words, *(d.text for d in details if policy.is_private(d))]
    )


def _customers(conversations: Sequence[Conversation]) -> list[Conversation]:
    """Conversations that share an address, a number or a full name, joined into one."""
    keys = [{m.detail.key: m for m in c.mentions[::-1] if _identifies(m)} for c in conversations]
    counts = Counter(key for its_keys in keys for key in its_keys)
    ours = {key for its in keys for key, m in its.items() if m.detail.cue is Cue.OURS}
    sets = DisjointSet(range(len(conversations)))
    first: dict[str, int] = {}
    for number, its_keys in enumerate(keys):
        for key in conversations[number].customer:
            sets.merge(number, first.setdefault(f"id {key}", number))
        for key, (detail, _, is_unprompted) in its_keys.items():
            is_offered = counts[key] >= MANY or key in ours or detail.blank == Blank.LINK
            if not (is_unprompted and is_offered):
                sets.merge(number, first.setdefault(key, number))
    return [
        Conversation(
            [mention for number in sorted(subset) for mention in conversations[number].mentions],
            max(1 if _told(keys[n]) else conversations[n].weight for n in subset),
        )
        for subset in sets.subsets()
    ]


def _told(mentions: dict[str, Mention]) -> bool:
    return not all(mention.is_unprompted for mention in mentions.values())


def _identifies(mention: Mention) -> bool:
    detail = mention.detail
    if detail.kind is Kind.IDENTIFIER:
        is_others_handle = detail.blank == Blank.NAME and not mention.is_agents
        return (
            not is_others_handle
            and detail.blank != Blank.AMOUNT
            and len(detail.key) >= _MIN_LINKING_LENGTH
        )
    return detail.cue is Cue.PERSON and " " in detail.text and not mention.is_agents


def _name_slots(words: list[_Evidence], policy: Policy) -> Iterator[str]:
    """Places where the same words lead to different capitalised words, most of them first names."""
    totals: Counter[str] = Counter()
    names: dict[str, list[int]] = defaultdict(list)
    for evidence in words:
        totals.update(evidence.places)
        word = policy.recognisers.lexicon.look_up(evidence.detail.text.split()[0])
        if word.is_first_name and word.is_likely_name and not _is_thing(evidence):
            for slot, count in evidence.places.items():
                names[slot].append(count)
    for slot, counts in names.items():
        is_mostly_names = len(counts) >= SEVERAL and sum(counts) >= _MIN_SLOT_SHARE * totals[slot]
        if is_mostly_names and _is_telling(slot) and not any(policy.private.find(slot)):
            yield slot


def _is_telling(slot: str) -> bool:
    """Whether it has a real word, and is neither a sentence's start nor the middle of a name."""
    return any(map(str.isalpha, slot)) and not any(f"{mark} _" in slot for mark in ".!?*")


def _evidence(customers: Sequence[Conversation]) -> tuple[list[_Evidence], list[_Evidence]]:
    """That for identifiers, and that for other words. The most widely held come first."""
    table: dict[tuple[str, str], _Evidence] = {}
    for mentions, weight, _ in customers:
        by_key = defaultdict(list)
        for mention in mentions:
            detail = mention.detail
            by_key[detail.blank if detail.kind is Kind.IDENTIFIER else "", detail.key].append(
                mention
            )
        for key, its_mentions in by_key.items():
            if key not in table:
                table[key] = _Evidence(its_mentions[0].detail)
            table[key].add(its_mentions, weight)
    ordered = sorted(table.items(), key=lambda item: (-item[1].held, item[0]))
    return [e for (blank, _), e in ordered if blank], [e for (blank, _), e in ordered if not blank]


def _rank(detail: Detail) -> tuple[bool, bool, bool]:
    """Of the spellings of one word, the strictest reading decides."""
    return detail.kind is Kind.NAME, detail.kind is Kind.UNKNOWN, not detail.text.islower()


def _own_identifiers(found: list[_Evidence], policy: Policy) -> Iterator[Detail]:
    """Those that agents bring up unprompted, to enough customers for what they seem to be."""
    totals: Counter[tuple[str, str]] = Counter()
    for evidence in found:
        totals.update({(evidence.detail.blank, slot): n for slot, n in evidence.slots.items()})
    for evidence in (evidence for evidence in found if evidence.unprompted >= SEVERAL):
        detail, count, cues = evidence.detail, evidence.unprompted, evidence.cues
        shares = (n * n / totals[detail.blank, slot] for slot, n in evidence.slots.items())
        is_predictable = sum(shares) / evidence.slots.total() >= _MIN_SLOT_SHARE
        if detail.blank == Blank.AMOUNT:
            is_own = is_predictable  # a price
        elif cues[Cue.OURS] >= max(count / 2, SEVERAL - 1):
            is_own = True
        elif detail.blank == Blank.LINK:
            is_own = count >= MANY or policy.is_plain_link(detail.text)
        else:
            is_own = count >= MANY and is_predictable and cues[Cue.YOURS] < count / 2
        if is_own:
            yield detail


def _is_thing(evidence: _Evidence) -> bool:
    enough = max(SEVERAL, evidence.cues[Cue.PERSON], _MIN_THING_SHARE * evidence.held)
    return evidence.cues[Cue.THING] >= enough


def _is_person(evidence: _Evidence, name_slots: set[str]) -> bool:
    detail = evidence.detail
    if detail.kind is Kind.UNKNOWN and detail.text.isupper() and evidence.held >= MANY:
        return False  # "Thanks, IBM" and "Hi PERSON-A" greet a company and a placeholder
    in_slots = sum(count for slot, count in evidence.places.items() if slot in name_slots)
    is_named = max(evidence.cues[Cue.PERSON], in_slots) >= _MIN_PERSON_SHARE * evidence.held
    return is_named and not _is_thing(evidence)


def _is_public(evidence: _Evidence, lexicon: Lexicon) -> bool:
    detail, unprompted = evidence.detail, evidence.unprompted
    if detail.kind is Kind.PAIR:
        return evidence.held >= SEVERAL
    if detail.kind is not Kind.UNKNOWN:
        return unprompted >= MANY
    if unprompted >= SEVERAL or evidence.held >= MANY:
        return True
    return unprompted > 0 and lexicon.is_run_together_or_mistyped(detail.text)
