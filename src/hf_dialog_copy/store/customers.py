"""Recognises a customer's conversations by their address or id, without storing either."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

from ..dialogue import Dialogue
from ..privacy.details import key_of
from ..text import Blank, Span, Text
from ..text.addresses import addresses_in
from ..text.records import Field, fields_of

_is_a_customers_id = re.compile(r"(?:^| )(?:customer|client|user|contact|requester) id$").search
_is_the_companys = re.compile(r"\b(?:agent|assignee|operator|support|brand)\b").search
_is_a_customers_detail = re.compile(
    r"(?:^| )(?:(?:order|account|booking|reservation|invoice|tracking|phone)(?: number| id)?"
    r"|(?:customer|client|user|contact|requester) (?:name|number))$"
).search
# A hint is 20 bits of a digest. A shorter detail could be worked out from that.
_HINT_CHARACTERS, _LEAST_CHARACTERS = 5, 7
_TELLING = Blank.NAME, Blank.NUMBER, Blank.PHONE, Blank.ADDRESS


def customer_keys(dialogue: Dialogue, reply_role: str) -> set[str]:
    """The ids and addresses that its source or records give, or that the customer wrote."""
    theirs = (turn.content for turn in dialogue.turns if turn.role != reply_role)
    written = {address for text in theirs for address in addresses_in(text)}
    return _given_keys(dialogue, reply_role).union(dialogue.addresses, written) - {""}


def _given_keys(dialogue: Dialogue, reply_role: str) -> set[str]:
    keys = dialogue.customer_keys(reply_role)
    for field in _fields(dialogue):
        keys.update([field.value] if _is_a_customers_id(field.name) else addresses_in(field.value))
    return keys


def _fields(dialogue: Dialogue) -> Iterator[Field]:
    fields = (f for turn in dialogue.turns for record in turn.records for f in fields_of(record))
    return (field for field in fields if not _is_the_companys(field.name))


def customer_digests(original: Dialogue, stored: Dialogue, reply_role: str) -> tuple[str, ...]:
    """One for each of its `customer_keys`, and for any other address that had to be blanked."""
    blanked = set(_addresses(original)).difference(_addresses(stored))
    return tuple(sorted(set(map(customer_digest, customer_keys(original, reply_role) | blanked))))


def customer_hints(
    original: Dialogue,
    template: Dialogue,
    private: Sequence[Sequence[Span]],
    digests: Iterable[str],
    reply_role: str,
) -> tuple[str, ...]:
    """What suggests that two conversations are one customer's, without proving it.

    Those are the customer's long numbers, street addresses and full names, and any of the
    conversation's `digests` that stand only in its text.
    """
    fields = (field for field in _fields(original) if _is_a_customers_detail(field.name))
    details = [(field.value, Blank.PHONE * ("phone" in field.name)) for field in fields]
    for turn, spans in zip(template.turns, private, strict=True):
        if turn.role != reply_role and spans:
            text = Text.of(turn.content)
            details += ((text.between(a, b), blank) for a, b, blank in spans if blank in _TELLING)
    # A first name, or a word such as "active", tells nobody apart.
    keys = (key_of(detail, blank) for detail, blank in details if not detail.strip().isalpha())
    tags = {customer_digest(k)[-_HINT_CHARACTERS:] for k in keys if len(k) >= _LEAST_CHARACTERS}
    given = map(customer_digest, _given_keys(original, reply_role))
    return tuple(sorted(tags | set(digests).difference(given)))


def customer_digest(key: str, salt: str = "") -> str:
    """New digests have no salt, so that an index can find them, and any store can compare them."""
    text = key.strip().casefold().encode(errors="replace")
    return f"{salt}:{blake2b(text, digest_size=12, salt=salt.encode()).hexdigest()}"


def is_unsalted(digest: str) -> bool:
    return digest.startswith(":")


def _addresses(dialogue: Dialogue) -> Iterator[str]:
    texts: Iterable[str] = (turn.content for turn in dialogue.turns)
    return (address for text in texts for address in addresses_in(text))
