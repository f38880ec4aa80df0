"""A synthetic corpus: model-written templates, filled with made-up names and numbers."""

import random
import string
import tomllib
from importlib.resources import files
from typing import Any

from ..dialogue import alternating


def sample_chats(count: int, seed: int = 0, language: str = "en") -> list[dict[str, Any]]:
    """Support chats of an imaginary shop, in English (`en`) or Chinese (`zh`)."""
    script = tomllib.loads((files(__package__) / f"{language}.toml").read_text(encoding="utf-8"))
    dice = random.Random(seed)
    return [
        {"id": f"synthetic-{seed}-{number}", "messages": _chat(script, dice)}
        for number in range(count)
    ]


def _chat(script: dict[str, Any], dice: random.Random) -> list[dict[str, str]]:
    details = {
        "name": "".join(map(dice.choice, script["name_parts"])),
        "courier": "".join(map(dice.choice, script["name_parts"])),
        "item": dice.choice(script["items"]),
        "order": _scrambled(dice.choice(["AA-99999", "AA-99999", "99999999", "A999999"]), dice),
        "tracking": _scrambled("AA999999999", dice),
        "email": _scrambled("aaaaaa99", dice) + "@example.com",
        "phone": _scrambled(script["phone"], dice),
    }
    turns = [*dice.choice(list(script["topics"].values())), *script["closing"]]
    *context, reply = (dice.choice(wordings).format(**details) for wordings in turns)
    messages = [*alternating(context), {"role": "assistant", "content": reply}]
    for message in messages[1::2]:
        message["act"] = "question" if message["content"].endswith(("?", "？")) else "inform"
    return messages


def _scrambled(pattern: str, dice: random.Random) -> str:
    choices = {"A": string.ascii_uppercase, "a": string.ascii_lowercase, "9": string.digits}
    return "".join(dice.choice(choices.get(character, character)) for character in pattern)
