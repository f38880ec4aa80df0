"""The page's panels as HTML. Every text that came from a person goes through `escape`."""

from collections.abc import Iterable, Sequence
from html import escape

from ..dialogue import ASSISTANT, USER
from ..inputs import Chat
from ..suggestions import Case, Suggestion, Word

_LABELS = {
    "generated": "Generated",
    "conversation": "Copied from this conversation",
    "case": "Copied from a similar case",
    "record": "Copied from a record",
}
_KINDS = {"approved": "Approved answer", "past": "Past reply", "written": "Written by the model"}
_SPEAKERS = {USER: "Customer", ASSISTANT: "Agent"}


def header(kind: str, cases: int) -> str:
    bank = f" · {cases:,} past replies to draw on" if cases else ""
    return f"<header><h1>Reply drafts</h1><p>{escape(kind.upper())} model{bank}</p></header>"


def legend(sources: Sequence[str]) -> str:
    keys = [f'<span class="word {source}">{_LABELS[source]}</span>' for source in sources]
    keys.append('<span class="word blank">Blank to fill</span>')
    return f'<div class="legend">{"".join(keys)}</div>'


def hint(text: str) -> str:
    return f'<p class="hint">{escape(text)}</p>'


def conversation(chat: Chat, lit: Sequence[Word] = ()) -> str:
    if not chat:
        return hint("Type what the customer says, or pick an example.")
    return f'<div class="scroller"><div class="chat">{_messages(chat, lit, None)}</div></div>'


def suggestion(draft: Suggestion) -> str:
    words = "".join(map(_word, draft.words, [None, *draft.words]))
    return (
        f'<p class="draft{" weak" * (not draft.is_reliable)}" dir="auto">{words}</p>'
        f'<p class="confidence"><span class="bar"><span style="width:{draft.confidence:.0%}">'
        f"</span></span>Confidence {draft.confidence:.2f} · {_KINDS[draft.kind]}"
        f"{' · not reliable' * (not draft.is_reliable)}</p>"
    )


def cases(found: Sequence[Case], lit: Sequence[Word]) -> str:
    cards = (
        f'<section class="past"><h3>Case {n + 1}</h3>{_messages(case.messages, lit, n)}</section>'
        for n, case in enumerate(found)
    )
    return "".join(cards) or hint("No past case is like this conversation.")


def _kind(word: Word) -> str:
    return "blank" if word.is_blank else word.source


def _word(word: Word, before: Word | None) -> str:
    """A phrase from one source is coloured without gaps."""
    goes_on = before and _kind(before) == _kind(word) and not word.is_blank
    shown = word.text if goes_on else word.text.lstrip(" ")
    shares = ", ".join(f"{_LABELS[name].lower()} {v:.0%}" for name, v in word.shares.items())
    space = word.text[: len(word.text) - len(shown)]
    return f'{space}<span class="word {_kind(word)}" title="{shares}">{escape(shown)}</span>'


def _messages(chat: Chat, lit: Sequence[Word], case: int | None) -> str:
    places = [word.place for word in lit if word.place and word.place.case == case]
    kind = "conversation" if case is None else "case"
    return "".join(
        f'<div class="turn {"agent" if message["role"] == ASSISTANT else "customer"}">'
        f"<b>{escape(_SPEAKERS.get(message['role']) or message['role'])}</b><p dir=auto>"
        f"{_lit(message['content'], ((p.start, p.end) for p in places if p.turn == turn), kind)}"
        "</p></div>"
        for turn, message in enumerate(chat)
    )


def _lit(text: str, spans: Iterable[tuple[int, int]], kind: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(set(spans)):
        start = done if done and text[done:start] == " " else start
        word = escape(text[start:end])
        pieces += [escape(text[done:start]), f'<mark class="word {kind}">{word}</mark>']
        done = end
    return "".join(pieces) + escape(text[done:])
