"""How likely each case's reply is to be the one that a conversation needs.

Each case gets a weighted sum of features. Training fits the weights on the validation data, since
words decide where agents paste macros, and meaning decides where they write freely.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from ..dialogue import Example, Turn
from ..text import Blank
from .bank import CaseBank
from .retriever import Context, Excluded

# The features, with the weights that they have until they are fitted.
WEIGHTS = {
    "search": 0.3,  # its rank with the search back end
    "question": 1.0,  # the wording of the latest turn
    "topic": 2.0,  # the customer's wording so far, against the whole case
    "previous": 1.5,  # the wording of the agent's last reply
    "style": 4.0,  # the agent's wording so far, against the whole case: each has their own macros
    "said": 3.0,  # how much of its reply the agent has said already. Some shows the same author,
    "repeat": -4.0,  # but all of it would be a repeat
    "position": 0.6,  # how far into the conversation it is
    "state": 2.0,  # the model's own view of the situation
    "act": 0.7,  # the log of the chance that the reply here has its act
    "record": 2.0,  # the fields of the record that has just been looked up, if any
    "quotes": 1.0,  # its reply quotes one of those
    "unfilled": -4.0,  # its reply quotes a field that this conversation lacks
    "meaning": 1.0,  # of the latest turn
    "reply": 2.5,  # its reply's meaning, against that of the reply expected here
    "expected": 0.5,  # the reply expected there, against the one expected here
    "agent": 2.0,  # this agent sent it
    "age": -2.0,  # the share of cases that are newer
    "sent": 12.0,  # the wording of what the agent has sent since the customer last wrote
}
_POOL = 160  # cases that are kept
_SHORT_TURN = 200  # characters. In a longer one, a detail or two make little difference
_SEARCHED, _RANK_OFFSET = 100, 10

# A question this near to another asks the same, by wording or by meaning.
_SAME_WORDING, _SAME_MEANING = 0.6, 0.8
_MARGIN, _COMMON_SHARE, _COMMON_COUNT, _MIN_WORDS = 0.1, 0.01, 20, 3
_MOSTLY_SHARED = 0.5
_LEAST_LOG_CHANCE = -8.0


class Situation(NamedTuple):
    """The model's own view of a conversation."""

    state: np.ndarray  # [H] the decoder's, before the reply
    acts: np.ndarray | None  # [acts] the log-probability of each


class Sender(NamedTuple):
    """What is known of a reply before it is written."""

    agent: str = ""  # as a digest
    now: datetime | None = None  # where they are
    sent: str = ""  # their messages since the customer last wrote

    @classmethod
    def of(cls, reply: Turn) -> Self:
        return cls(reply.agent, datetime.fromtimestamp(reply.time, UTC) if reply.time else None)


ANYONE = Sender()


class Neighbours(NamedTuple):
    """The cases nearest to one conversation, best first."""

    bank: CaseBank  # as it was then: another thread may have replaced the model's since
    numbers: np.ndarray  # [K] in the bank
    weights: np.ndarray  # [K] that add up to 1
    log_weights: np.ndarray  # [N] of all the bank's cases, on that scale
    familiarity: float  # of the latest turn: 1 or more if some case asks the same
    added_share: float  # of the weights, on cases that came after the first training
    is_update: bool  # whether those replace the older answers to this question

    @property
    def cases(self) -> list[Example]:
        return list(map(self.bank.edited_case, self.numbers))


def features_of(
    bank: CaseBank,
    context: Context,
    seen: Situation | None,
    sender: Sender,
    excluded: Excluded,
    rerank: bool,
) -> dict[str, np.ndarray]:
    """[N] for each of the `WEIGHTS` that this bank and conversation have."""
    views, (dialogue, position) = bank.views, bank.places
    found = bank.ranked(context, _SEARCHED, excluded, rerank)
    context = [*context[:-1], context[-1]._replace(content=as_stored(context[-1].content, bank))]
    features = {
        "search": np.zeros(len(bank), np.float32),
        "question": views.questions.cosines(context[-1].content),
        "position": -abs(position - np.float32(np.log(min(len(context), bank.config.max_turns)))),
        "agent": np.zeros(len(bank), np.float32),
        "age": bank.time_gaps(sender.now.timestamp() if sender.now else None),
    }
    features["agent"][bank.cases_by(sender.agent)] = 1
    if sender.sent:
        features["sent"] = views.replies.cosines(as_stored(sender.sent, bank))
    features["search"][found] = np.log(
        (_SEARCHED + _RANK_OFFSET) / (np.arange(len(found)) + _RANK_OFFSET)
    )

    heard = [turn.content for turn in context if turn.role != bank.config.reply_role]
    features["topic"] = _by_dialogue(views.questions.cosines("\n".join(reversed(heard))), dialogue)
    if said := [turn.content for turn in context if turn.role == bank.config.reply_role]:
        cosines, share = views.replies.compared("\n".join(reversed(said)))
        last = cosines if len(said) == 1 else views.replies.cosines(said[-1])
        features |= {
            "previous": np.roll(last, 1) * (np.diff(dialogue, prepend=-1) == 0),
            "style": _by_dialogue(cosines, dialogue),
            "said": share,
            "repeat": share**2,
        }
    if bank.fields:
        features |= bank.fields.features(context, bank.config.reads_records)
    if seen:
        features["state"] = views.state_cosines(seen.state)
        if seen.acts is not None:
            features["act"] = seen.acts.clip(min=_LEAST_LOG_CHANCE)[views.acts]
    if views.meaning and bank.encoder:
        cosines_by_meaning = views.meaning.cosines(context, bank.encoder)
        features.update(zip(("meaning", "reply", "expected"), cosines_by_meaning, strict=True))
    return features


def _by_dialogue(cosines: np.ndarray, dialogue: np.ndarray) -> np.ndarray:
    """For each case, roughly the cosine with the sum of its dialogue's vectors."""
    sums = np.bincount(dialogue, cosines) / np.bincount(dialogue).clip(min=1) ** 0.5
    return sums.astype(np.float32)[dialogue]


def as_stored(turn: str, bank: CaseBank) -> str:
    """With blanks for its details, or else "It's QX-48213" would be like no case."""
    if not bank.policy or len(turn) > _SHORT_TURN:
        return turn
    text, spans = bank.policy.read(turn)
    return text.blanked([span for span in spans if span.blank != Blank.OMITTED])


def scores_of(
    features: Mapping[str, np.ndarray], weights: Mapping[str, float], excluded: Excluded
) -> np.ndarray:
    scores = np.zeros_like(features["search"])
    for name, values in features.items():
        scores += np.float32(weights.get(name, WEIGHTS[name])) * values
    for cases in excluded:
        scores[cases.start : cases.stop] = -np.inf
    return scores


def best_of(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, best first, without any that were excluded."""
    best = np.sort(np.argpartition(-scores, min(count, len(scores)) - 1)[:count])
    best = best[np.argsort(-scores[best], kind="stable")]
    return best[np.isfinite(scores[best])]


def neighbours_of(
    bank: CaseBank,
    context: Context,
    seen: Situation | None,
    excluded: Excluded = (),
    rerank: bool = True,
    act: int | None = None,
    sender: Sender = ANYONE,
) -> Neighbours:
    """With an `act`, only the cases whose replies perform it."""
    if not len(bank):
        return Neighbours(bank, np.zeros(0, int), np.zeros(0), np.zeros(0), 0.0, 0.0, False)
    features = features_of(bank, context, seen, sender, excluded, rerank)
    scores = scores_of(features, bank.config.ranking or {}, excluded)
    match = features["question"] / _SAME_WORDING
    if "meaning" in features:
        match = np.maximum(match, features["meaning"] / _SAME_MEANING)
    match[np.isinf(scores)] = 0
    if act is not None and bank.views.acts is not None:
        scores[bank.views.acts != act] = -np.inf
    if (is_added := bank.additions[0] > 0).any():
        match[is_added & (bank.shared.shares < _MOSTLY_SHARED)] = 0  # it has no answer to offer
    updates = _updates(bank, match * np.isfinite(scores))
    if len(updates) and not sender.sent:
        scores[np.isin(np.arange(len(bank)), updates, invert=True)] = -np.inf
    best = best_of(scores, _POOL)
    scores -= logsumexp(scores[best]) if len(best) else 0
    weights = np.exp(scores[best].astype(float))
    added = float(weights @ is_added[best])
    return Neighbours(bank, best, weights, scores, float(match.max()), added, len(updates) > 0)


def _updates(bank: CaseBank, match: np.ndarray) -> np.ndarray:
    """The added cases that should answer this question, though older ones outnumber them.

    They must ask the same thing, and it must be more particular than "Yes, please". Then either no
    older case asks it as nearly, or several give one new reply, as after a change of policy.
    """
    same, none = np.flatnonzero(match >= 1), np.zeros(0, int)
    times, is_alone = bank.additions
    if not times[same].any() or len(same) > max(_COMMON_COUNT, _COMMON_SHARE * len(bank)):
        return none
    for time in np.unique(times[same][times[same] > 0])[::-1]:
        new = same[times[same] == time]
        best, is_older = new[match[new].argmax()], times < time
        if bank.views.questions.lengths[best] <= _MIN_WORDS:
            continue
        givers = bank.cases_with_reply(bank.cases[best].reply.content)
        if len(givers) > 1 and not is_older[givers].any():
            return np.intersect1d(new, givers)
        # One chat among many that were added is only one more vote.
        if is_alone[best] and match[best] > match.max(where=is_older, initial=0) + _MARGIN:
            return new
    return none
