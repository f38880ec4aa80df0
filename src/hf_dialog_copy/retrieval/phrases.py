"""The agents' sentences as phrases, each with the number of customers who were sent it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ..text.phrases import PhraseKey, find_phrase, may_hold, phrase_key
from ..text.sentences import split_sentences
from .bank import CaseBank


@dataclass
class Phrase:
    """A sentence with its near-duplicates."""

    text: str  # its commonest form
    customers: int
    is_offered: bool


def phrases_in(bank: CaseBank, key: PhraseKey = ()) -> list[Phrase]:
    """Those that hold the `key`, as the lead's rules leave them, with the most customers first."""
    shared, by_reply = bank.shared, defaultdict[str, set[int]](set)
    for reply, customer in zip(bank.replies, shared.customers.tolist(), strict=True):
        by_reply[shared.edited(reply)].add(customer)
    approved = {bank.rules.applied_to(answer.text) for answer in bank.approved.answers}

    by_sentence = defaultdict[str, set[int]](set)
    for reply in (reply for reply in (*by_reply, *sorted(approved)) if may_hold(reply, key)):
        for sentence in split_sentences(reply):
            by_sentence[sentence.strip()] |= by_reply.get(reply, set())
    forms = defaultdict[PhraseKey, Counter[str]](Counter)
    for sentence, customers in by_sentence.items():
        if (its_key := phrase_key(sentence)) and (not key or any(find_phrase(sentence, key))):
            forms[its_key][sentence] = len(customers)

    in_answers = {sentence.strip() for text in approved for sentence in split_sentences(text)}
    phrases = []
    for counts in forms.values():
        texts = [text for text, _ in counts.most_common()]
        offered = next((t for t in texts if t in in_answers or shared.may_offer(t)), None)
        count = len(set[int]().union(*map(by_sentence.__getitem__, texts)))
        phrases.append(Phrase(offered or texts[0], count, offered is not None))
    return sorted(phrases, key=lambda phrase: (-phrase.customers, phrase.text))


def count_holding(bank: CaseBank, key: PhraseKey) -> int:
    """How many replies and approved answers hold the phrase, as the lead's rules leave them."""
    texts = Counter(map(bank.shared.edited, bank.replies))
    texts.update(bank.rules.applied_to(answer.text) for answer in bank.approved.answers)
    return sum(count for text, count in texts.items() if any(find_phrase(text, key)))
