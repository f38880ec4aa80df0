"""Recognises an agent by any of their names, without keeping one."""

import re
from functools import lru_cache
from hashlib import sha256

_is_a_digest = re.compile(r"(?:#[0-9a-f]{10})+").fullmatch


@lru_cache(maxsize=4096)
def agent_digest(*names: str) -> str:
    """For their name, id and address together. A digest stays as it is.

    >>> digests_in(agent_digest("KIT")) < digests_in(agent_digest("Kit", "4711"))
    True
    """
    plain = filter(None, (" ".join(name.casefold().split()) for name in names))
    return "".join(dict.fromkeys(name if _is_a_digest(name) else _digest(name) for name in plain))


def _digest(name: str) -> str:
    return "#" + sha256(name.encode(errors="replace")).hexdigest()[:10]


def digests_in(agent: str) -> set[str]:
    """Two replies are one agent's if they share any of these."""
    return set(agent.split("#")[1:])
