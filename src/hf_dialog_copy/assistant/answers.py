"""Which approved answers are offered, and where among the suggestions."""

from collections.abc import Sequence

from ..dialogue import Turn
from ..retrieval import CaseBank
from ..retrieval.approved import Match

_NEARLY = 0.1  # under its threshold


def answers_for(
    bank: CaseBank, turns: Sequence[Turn], typed: str, count: int
) -> tuple[list[Match], list[Match]]:
    """Those that the latest turn asks for, which go first, and any near miss, which goes last.

    Of several suggestions, at least one is left for another kind of reply.
    """
    just_sent = "\n".join(t.content for t in turns[-2:] if t.role == bank.config.reply_role)
    matches = [
        match
        for match in bank.approved.matches(turns[-1].content, count + 1)
        if match.answer.text.startswith(typed) and match.answer.text not in just_sent
    ]
    if asked := [match for match in matches if match.is_asked_for]:
        return asked[: max(1, count - 1)], []
    near = [match for match in matches if match.similarity >= match.threshold - _NEARLY]
    return [], near[:1] if count > 2 else []
