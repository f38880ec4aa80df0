"""Recognises a customer's conversations by their address or id, without storing either."""

import re
from hashlib import blake2b

from ..dialogue import Dialogue
from ..utils.cache import digest

_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")


def customer_digests(original: Dialogue, stored: Dialogue, reply_role: str) -> tuple[str, ...]:
    """A salt, and then a digest of each key that the source gives or the customer typed.

    Each conversation has its own salt, so the digests do not show which are one customer's.
    """
    said = (turn.content for turn in original.turns if turn.role != reply_role)
    typed = (found.casefold() for text in said if "@" in text for found in _ADDRESS.findall(text))
    if not (keys := original.customer_keys(reply_role).union(typed)):
        return ()
    salt = digest([stored.id, *stored.turns])[:16]
    return salt, *sorted(_salted(key, salt) for key in keys)


def is_of_customer(digests: tuple[str, ...], key: str) -> bool:
    return bool(digests) and _salted(key.strip().casefold(), digests[0]) in digests


def _salted(key: str, salt: str) -> str:
    return blake2b(key.encode(), digest_size=12, salt=salt.encode()).hexdigest()
