"""The questions that got no reliable suggestion, and so may need an approved answer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..privacy.languages import content_words, languages_of
from ..retrieval.encoder import SentenceEncoder
from ..retrieval.usage import stems_of
from ..store import Transaction
from ..store.transaction import Row
from ..utils.arrays import matmul

_COMPARED, _SHOWN, _CHARACTERS = 1000, 10, 400
_SAME_MEANING, _SAME_WORDS = 0.62, 0.5


def unanswered_in(db: Transaction, events: Sequence[Row]) -> Counter[str]:
    """They are read from the conversations, so that erasing one erases its questions too."""
    keys = {e.key for e in events if not (e.data["was_reliable"] or e.data.get("answer"))}
    entries = sorted(db.entries(f"reply {key}" for key in keys), key=lambda entry: entry.key)
    role = db.model.roles[0]
    contexts = (
        entry.dialogue.turns[: reply.position]
        for entry in entries
        for reply in entry.replies
        if reply.key in keys
    )
    asked = [
        (" ".join(turns[-1].content.split()), any(turn.role == role for turn in turns))
        for turns in contexts
        if turns and turns[-1].role != role
    ]
    languages = tuple(languages_of([text for text, _ in asked]))
    # One telling word may open a conversation. Later on, it is only an answer to the agent.
    return Counter(
        text
        for text, is_later in asked
        if len(content_words(text[:_CHARACTERS], languages))
        > (is_later and not {"?", "？"} & set(text))
    )


def grouped(questions: Counter[str], encoder: SentenceEncoder | None) -> list[dict[str, Any]]:
    """The commonest. Each stands for the rarer ones that ask the same in other words."""
    texts = [text for text, _ in questions.most_common(_COMPARED)]
    counts: dict[int, int] = {}
    if encoder and texts:
        vectors = encoder.encode_all([text[:_CHARACTERS] for text in texts])
        is_same = matmul(vectors, vectors.T) >= _SAME_MEANING
    else:
        is_same = _same_words(texts)
    # The question that is like the most others gathers them.
    times, is_left = np.array([questions[text] for text in texts]), np.ones(len(texts), bool)
    while is_left.any() and len(counts) < _SHOWN:
        best = int(((is_same @ (times * is_left)) * is_left).argmax())
        counts[best] = int(times[is_same[best] & is_left].sum())
        is_left &= ~is_same[best]
    return [{"question": texts[n], "count": count} for n, count in counts.items()]


def _same_words(texts: Sequence[str]) -> np.ndarray:
    """[texts, texts] whether two share most of their telling words."""
    languages = tuple(languages_of(texts))
    stems = [stems_of(" ".join(content_words(text[:_CHARACTERS], languages))) for text in texts]
    table = [[2 * len(a & b) >= _SAME_WORDS * (len(a) + len(b)) for b in stems] for a in stems]
    return np.array(table, bool)
