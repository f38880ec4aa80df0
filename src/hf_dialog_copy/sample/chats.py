"""A synthetic corpus: model-written templates, filled with made-up names and numbers."""

import random
import string
import tomllib
from importlib.resources import files
from typing import Any

from ..dialogue import alternating


def sample_chats(count: int, seed: int = 0, language: str = "en") -> list[dict[str, Any]]:
    """Support chats of an imaginary shop, filled in from templates.

    Args:
        language: `en` for English or `zh` for Chinese.

    Example:
        >>> [chat] = sample_chats(1, language="zh")
        >>> chat["messages"][0]["role"]
        'user'
    """
    script = tomllib.loads((files(__package__) / f"{language}.toml").read_text(encoding="utf-8"))
    rng = random.Random(seed)
    return [
        {"id": f"synthetic-{seed}-{number}", "messages": _chat(script, rng)}
        for number in range(count)
    ]


def _chat(script: dict[str, Any], rng: random.Random) -> list[dict[str, str]]:
    details = {
        "name": "".join(map(rng.choice, script["name_parts"])),
        "courier": "".join(map(rng.choice, script["name_parts"])),
        "item": rng.choice(script["items"]),
        "order": _scrambled(rng.choice(["AA-99999", "AA-99999", "99999999", "A999999"]), rng),
        "tracking": _scrambled("AA999999999", rng),
        "email": _scrambled("aaaaaa99", rng) + "@example.com",
        "phone": _scrambled(script["phone"], rng),
    }
    turns = [*rng.choice(list(script["topics"].values())), *script["closing"]]
    *context, reply = (rng.choice(wordings).format(**details) for wordings in turns)
    messages = [*alternating(context), {"role": "assistant", "content": reply}]
    for message in messages[1::2]:
        message["act"] = "question" if message["content"].endswith(("?", "？")) else "inform"
    return messages


def _scrambled(pattern: str, rng: random.Random) -> str:
    choices = {"A": string.ascii_uppercase, "a": string.ascii_lowercase, "9": string.digits}
    return "".join(rng.choice(choices.get(character, character)) for character in pattern)
