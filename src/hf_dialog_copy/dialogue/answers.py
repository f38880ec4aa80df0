from collections.abc import Collection, Mapping
from typing import Any, NamedTuple


class Claim(NamedTuple):
    """A question or title. Within a scope, only one answer may have it."""

    kind: str
    text: str
    scope: str


class Answer(NamedTuple):
    """An approved answer. A macro has no questions, and may have a title or shortcut.

    Args:
        scope: The facts that a conversation must have for it to be offered, such as its brand.
        version: Changes with each edit. An edit that brings an older one is refused.
    """

    id: str
    text: str
    questions: tuple[str, ...] = ()
    title: str = ""
    scope: Mapping[str, str] = {}
    version: int = 0

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Answer":
        return cls(**record)._replace(questions=tuple(record["questions"]))

    @property
    def scope_key(self) -> str:
        return ";".join(sorted(f"{name}={plain(value)}" for name, value in self.scope.items()))

    def claims(self) -> set[Claim]:
        texts = [("title", self.title), *(("question", question) for question in self.questions)]
        return {Claim(kind, plain(text), self.scope_key) for kind, text in texts if text}

    def without(self, claims: Collection[Claim]) -> "Answer | None":
        """What is left once another has taken these: nothing, without its title or any question."""
        lost = {claim.text for claim in claims}
        questions = tuple(question for question in self.questions if plain(question) not in lost)
        is_replaced = any(claim.kind == "title" for claim in claims)
        return self._replace(questions=questions) if questions and not is_replaced else None


def plain(text: str) -> str:
    """The same in any case and spacing, and with or without a question mark."""
    return " ".join(text.casefold().split()).rstrip(" ?？")
