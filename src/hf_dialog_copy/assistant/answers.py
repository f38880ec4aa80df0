"""Which approved answers are offered, where among the suggestions, and which one was sent."""

import re
from collections.abc import Iterable

from ..dialogue import Answer
from ..dialogue.answers import plain
from ..inputs import Prompt
from ..inputs.facts import Facts
from ..privacy.details import key_of
from ..retrieval import CaseBank
from ..retrieval.approved import Match

_PARTICULAR = 30  # letters. A shorter answer may be part of a reply by chance
_BLANK = re.compile(r"\{\{[^{}]*\}\}|\[[\w ]+\]")


def answers_for(bank: CaseBank, prompt: Prompt, count: int) -> tuple[list[Match], list[Match]]:
    """Those that the latest turn asks for, which go first, and any near miss, which goes last.

    Of several suggestions, at least one is left for another kind of reply.
    """
    turns, typed = prompt.turns, prompt.begun
    replies = (turn.content for turn in turns[-2:] if turn.role == bank.config.reply_role)
    just_sent, sent = "\n".join(replies), prompt.sender.sent
    facts = Facts(turns, {})
    in_scope = [
        answer for answer in bank.approved.answers if answer.scope and _is_for(answer, facts)
    ]

    def fits(answer: Answer) -> bool:
        text = bank.rules.applied_to(answer.text)
        is_open = text.startswith(typed) and text not in just_sent
        # After more than a greeting or "One moment", the agent has answered in their own words.
        is_open = (
            is_open and len(sent) < len(text) and not (sent and answer_in(sent, [answer], facts))
        )
        is_narrowest = not any(_overrules(other, answer) for other in in_scope)
        return is_open and is_narrowest and _is_for(answer, facts)

    matches = [
        match._replace(answer=match.answer._replace(text=bank.rules.applied_to(match.answer.text)))
        for match in bank.approved.matches(turns[-1].content, count + 1, fits)
    ]
    if asked := [match for match in matches if match.is_asked_for]:
        return asked[: max(1, count - 1)], []
    near = [match for match in matches if match.is_near]
    return [], near[:1] if count > 2 else []


def _is_for(answer: Answer, facts: Facts) -> bool:
    """Whether the facts have all that its scope asks for."""
    fields = ((facts.named(name), value) for name, value in answer.scope.items())
    return all(field and plain(field.value) == plain(value) for field, value in fields)


def _overrules(narrower: Answer, answer: Answer) -> bool:
    """A brand's own answer to a question comes in place of the general one."""
    if not narrower.scope.keys() > answer.scope.keys():
        return False
    return not {c.text for c in narrower.claims()}.isdisjoint(c.text for c in answer.claims())


def answer_in(reply: str, answers: Iterable[Answer], facts: Facts) -> Answer | None:
    """The answer that a reply is, though its blanks were filled or a greeting was added."""
    whole = key_of(reply)
    without_facts = key_of(_BLANK.sub("", facts.template_of(reply)))
    # Of several that fit, the longest is meant, and then the one for this conversation's scope.
    for answer in sorted(answers, key=lambda a: (-len(a.text), not _is_for(a, facts))):
        parts = list(map(key_of, _BLANK.split(answer.text)))
        if reply == answer.text or "".join(parts) in {whole, without_facts} - {""}:
            return answer
        if sum(map(len, parts)) >= max(_PARTICULAR, len(whole) / 2) and _holds(whole, parts):
            return answer
    return None


def _holds(text: str, parts: Iterable[str]) -> bool:
    """In that order."""
    for part in parts:
        _, found, text = text.partition(part) if part else ("", "", text)
        if found != part:
            return False
    return True
