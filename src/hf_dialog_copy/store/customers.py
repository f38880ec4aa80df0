"""Recognises a customer's conversations by their address or id, without storing either."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from ..dialogue import Dialogue
from ..text.addresses import addresses_in
from ..text.records import fields_of

_is_a_customers_id = re.compile(r"(?:^| )(?:customer|client|user|contact|requester) id$").search


def customer_keys(dialogue: Dialogue, reply_role: str) -> set[str]:
    """The ids and addresses that its source or records give, or that the customer wrote."""
    keys = dialogue.customer_keys(reply_role).union(dialogue.addresses)
    for turn in dialogue.turns:
        keys.update(addresses_in(turn.content) if turn.role != reply_role else ())
        for field in (field for record in turn.records for field in fields_of(record)):
            keys.update([field.value] if _is_a_customers_id(field.name) else ())
            keys.update(addresses_in(field.value))
    return keys - {""}


def customer_digests(original: Dialogue, stored: Dialogue, reply_role: str) -> tuple[str, ...]:
    """One for each of its `customer_keys`, and for any other address that had to be blanked."""
    blanked = set(_addresses(original)).difference(_addresses(stored))
    return tuple(sorted(set(map(customer_digest, customer_keys(original, reply_role) | blanked))))


def customer_digest(key: str, salt: str = "") -> str:
    """New digests have no salt, so that an index can find them, and any store can compare them."""
    text = key.strip().casefold().encode(errors="replace")
    return f"{salt}:{blake2b(text, digest_size=12, salt=salt.encode()).hexdigest()}"


def is_unsalted(digest: str) -> bool:
    return digest.startswith(":")


def _addresses(dialogue: Dialogue) -> Iterator[str]:
    texts: Iterable[str] = (turn.content for turn in dialogue.turns)
    return (address for text in texts for address in addresses_in(text))
