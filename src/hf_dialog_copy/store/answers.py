"""Approved answers in the store. No edit displaces one, or undoes another edit, unless told to."""

from collections.abc import Iterator, Mapping, Sequence

from ..dialogue import Answer
from ..dialogue.answers import Claim
from ..utils.errors import Conflict
from .entries import short_digest
from .log import log_change
from .schema import ANSWERS
from .transaction import Row, Transaction

_CONFLICTS_SHOWN, _CHARACTERS_SHOWN = 3, 100


def stored_answers(db: Transaction) -> list[Answer]:
    return [Answer.from_dict(row.data) for row in db.rows(ANSWERS)]


def answer_key(answer_id: str) -> str:
    return short_digest(answer_id)


def approve(db: Transaction, new: Sequence[Answer], replace: bool = False, by: str = "") -> int:
    """Each replaces the answer whose id it has. Returns how many earlier ones were replaced.

    Args:
        replace: Let them take over other answers' questions and titles, and overrule other edits.
    """
    before = {answer.id: answer for answer in stored_answers(db)}
    put = {answer.id: answer for answer in _with_ids(new, before)}
    deleted = db.times(ANSWERS, (answer_key(i) for i in put if i not in before))
    conflicts = [
        _changed(before[i]) if i in before else f"The answer {i} has been deleted meanwhile."
        for i, answer in put.items()
        if answer.version and (answer_key(i) in deleted or _is_outdated(answer, before.get(i)))
    ]
    claimed = set[Claim]().union(
        *(a.claims() - (before[i].claims() if i in before else set()) for i, a in put.items())
    )
    lost = {i: old.claims() & claimed for i, old in before.items() if i not in put}
    conflicts += [
        f"The answer {_named(before[its_id])} has the same {claim.kind}, {claim.text!r}."
        for its_id, claims in lost.items()
        for claim in sorted(claims)
    ]
    if conflicts and not replace:
        more = len(conflicts) - _CONFLICTS_SHOWN
        shown = " ".join(conflicts[:_CONFLICTS_SHOWN]) + f" And {more:,} more." * (more > 0)
        raise Conflict(f"Nothing was changed. {shown}")

    left = {its_id: before[its_id].without(claims) for its_id, claims in lost.items() if claims}
    after: dict[str, Answer | None] = {**left, **put}
    changed = {i: answer for i, answer in after.items() if not _is_same(answer, before.get(i))}
    version = 1 + max([db.version, *(answer.version for answer in before.values())])
    db.put(
        ANSWERS,
        {answer_key(i): a and a._replace(version=version)._asdict() for i, a in changed.items()},
    )
    if changed:
        log_change(db, by, "approve", ", ".join(changed))
    return sum(i in before and not (a and a.text == before[i].text) for i, a in changed.items())


def withdraw(db: Transaction, answer: Answer, version: int = 0, by: str = "") -> None:
    """With a `version`, only if that is still the answer's."""
    if version not in (0, answer.version):
        raise Conflict(f"Nothing was deleted. {_changed(answer)}")
    db.put(ANSWERS, {answer_key(answer.id): None})
    log_change(db, by, "delete", answer.id)


def refuse_rivals(db: Transaction, ours: Sequence[Row], theirs: Sequence[Row]) -> None:
    """Two editors have each written some rows without seeing the other's."""
    own = {row.key: Answer.from_dict(row.data) for row in ours if row.data}
    claims = set[Claim]().union(*(answer.claims() for answer in own.values()))
    for row in db.rows(ANSWERS, (row.key for row in theirs if row.key not in own)):
        if claims & (rival := Answer.from_dict(row.data)).claims():
            raise Conflict(f"Nothing was changed. The answer {_named(rival)} has come meanwhile.")


def put_vectors(db: Transaction, answers: Sequence[Answer], vectors: Mapping[str, bytes]) -> None:
    """Keep the `vectors`, which are by id, with those of the `answers` that are still stored so."""
    wanted = {answer_key(answer.id): answer for answer in answers if answer.id in vectors}
    rows = db.rows(ANSWERS, wanted)
    same = (row.key for row in rows if _is_same(Answer.from_dict(row.data), wanted[row.key]))
    db.put_arrays(ANSWERS, {key: vectors[wanted[key].id] for key in same})


def _with_ids(new: Sequence[Answer], before: dict[str, Answer]) -> Iterator[Answer]:
    """A stored answer's text again, with no id, brings it more questions."""
    by_text = {(answer.text, answer.scope_key): answer for answer in before.values()}
    for answer in new:
        if not answer.id and (same := by_text.get((answer.text, answer.scope_key))):
            questions = tuple(dict.fromkeys(same.questions + answer.questions))
            yield same._replace(questions=questions, title=answer.title or same.title)
            continue
        seed = answer.text + answer.scope_key
        while not answer.id:
            seed = short_digest(seed)
            if (its_id := f"answer-{seed[:8]}") not in before:  # or an edited one has kept it
                answer = answer._replace(id=its_id)
        yield answer


def _is_outdated(new: Answer, stored: Answer | None) -> bool:
    return stored is not None and new.version != stored.version and not _is_same(new, stored)


def _is_same(one: Answer | None, other: Answer | None) -> bool:
    return (one and one._replace(version=0)) == (other and other._replace(version=0))


def _changed(answer: Answer) -> str:
    return f"The answer {_named(answer)} has been changed since you read it."


def _named(answer: Answer) -> str:
    return f"{answer.id} ({answer.text[:_CHARACTERS_SHOWN]!r})"
