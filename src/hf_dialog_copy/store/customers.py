"""Recognises a customer's conversations by their address or id, without storing either."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

from ..dialogue import Dialogue
from ..privacy.details import key_of
from ..text import Blank, Span, Text
from ..text.addresses import addresses_in
from ..text.records import fields_of

_is_a_customers_id = re.compile(r"(?:^| )(?:customer|client|user|contact|requester) id$").search
_is_the_companys = re.compile(r"\b(?:agent|assignee|operator|support|brand|recipient)\b").search
# A hint has 20 bits. So only a detail with far more is given one, or it could be worked out.
_HINT_CHARACTERS, _LEAST_CHARACTERS, _LEAST_DIGITS = 5, 7, 9


def customer_keys(dialogue: Dialogue, reply_role: str) -> set[str]:
    """The ids and addresses that its source or records give, or that the customer wrote."""
    keys = dialogue.customer_keys(reply_role).union(dialogue.addresses)
    for turn in dialogue.turns:
        keys.update(addresses_in(turn.content) if turn.role != reply_role else ())
        for field in (field for record in turn.records for field in fields_of(record)):
            keys.update([field.value] if _is_a_customers_id(field.name) else ())
            keys.update(() if _is_the_companys(field.name) else addresses_in(field.value))
    return keys - {""}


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
    conversation's `digests` that only an agent brought up.
    """
    hints = set(digests).difference(map(customer_digest, customer_keys(original, reply_role)))
    for turn, spans in zip(template.turns, private, strict=True):
        if turn.role == reply_role or not spans:
            continue
        text = Text.of(turn.content)
        for start, end, blank in spans:
            detail = text.between(start, end)
            key = key_of(detail, blank)
            is_long = len(key) >= (_LEAST_DIGITS if key.isdigit() else _LEAST_CHARACTERS)
            is_full_name = blank == Blank.NAME and " " in detail
            if is_long and (is_full_name or blank in (Blank.NUMBER, Blank.PHONE, Blank.ADDRESS)):
                hints.add(customer_digest(key)[-_HINT_CHARACTERS:])
    return tuple(sorted(hints))


def customer_digest(key: str, salt: str = "") -> str:
    """New digests have no salt, so that an index can find them, and any store can compare them."""
    text = key.strip().casefold().encode(errors="replace")
    return f"{salt}:{blake2b(text, digest_size=12, salt=salt.encode()).hexdigest()}"


def is_unsalted(digest: str) -> bool:
    return digest.startswith(":")


def _addresses(dialogue: Dialogue) -> Iterator[str]:
    texts: Iterable[str] = (turn.content for turn in dialogue.turns)
    return (address for text in texts for address in addresses_in(text))
