"""Learning from the replies that agents sent, and taking them back."""

import secrets
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, UNNAMED, Answer, Dialogue, Person, Turn
from ..dialogue.agents import agent_digest
from ..dialogue.roles import usual_role
from ..inputs import Chat, read_chat, with_facts
from ..inputs.facts import Facts
from ..retrieval.phrase_rules import PhraseRules
from ..store import Transaction
from ..store.conversations import OMITTED
from ..store.customers import customer_keys
from ..store.entries import short_digest
from ..store.log import feedback_events
from ..store.policy import put_policy
from ..store.schema import EVENTS
from ..store.sent import Sent, add_reply, remove_reply
from ..text.addresses import addresses_in
from ..text.cleaning import clean_text, content_text
from ..utils.errors import InputError, NotFound
from .answers import answer_in
from .base import refuse_if_retrained
from .edits import EditsMixin
from .outcomes import outcome_of
from .stats import Stats, stats_of
from .unanswered import grouped, unanswered_in

_CONTEXT_TURNS = 12  # the most that are stored with one reply


class Offer(Protocol):
    """A suggestion as it came."""

    @property
    def reply(self) -> str: ...
    @property
    def is_reliable(self) -> bool | None: ...
    @property
    def kind(self) -> str | None: ...
    @property
    def case(self) -> str | None: ...


@dataclass
class Feedback:
    id: str  # by which it can be taken back
    outcome: str  # `accepted`, `edited` or `ignored`


class FeedbackMixin(EditsMixin):
    def record_feedback(
        self,
        messages: Chat,
        sent: str,
        offered: Sequence[Offer | str] = (),
        *,
        was_reliable: bool = False,
        facts: Mapping[str, Any] | None = None,
        customer: str = "",
        conversation: str = "",
        agent: str = "",
        completed: int = 0,
        id: str = "",
    ) -> Feedback:
        """Blank a reply that was sent, and learn from it. It is on disk when this returns.

        Its wording is offered once enough customers have been sent it.

        Args:
            messages: Those before the reply.
            offered: The suggestions as they came, or their texts.
            was_reliable: Whether any of them was. It is needed only with texts.
            customer: Their address or id, by which `remove_customer` can erase the conversation.
            conversation: Its id. Without one, it is recognised by its earlier messages.
            agent: Who sent it, so that `suggest` can prefer their wording for them.
            completed: How many of the reply's characters came from completions.
            id: Makes it safe to send again: a second one with this id changes nothing.
        """
        if not (reply := clean_text(sent)):
            raise InputError("The sent reply is empty.")
        its_id, model = id or secrets.token_hex(12), self._editable().status().model
        config, key, now = model.config, _event_key(its_id), time.time()
        last = Turn(config.reply_role, reply, agent=agent_digest(str(agent)), time=int(now))
        turns = [*with_facts(read_chat(messages, config), facts), last]
        people = (Person(config.other_role, id=customer),) if customer else ()
        addresses = _addresses(messages, config)
        whole = Dialogue(conversation or f"{UNNAMED}{key}", turns, people, addresses)

        answers, known = self.answers(), Facts(turns, {})
        rules = PhraseRules(self.phrase_rules())
        edited = [answer._replace(text=rules.applied_to(answer.text)) for answer in answers]
        answers = [*answers, *(a for a, old in zip(edited, answers, strict=True) if a != old)]
        offers = [offer for offer in offered if not isinstance(offer, str)]
        # The answer may have been edited since it was offered.
        answers += (Answer(o.case, o.reply) for o in offers if o.kind == "approved" and o.case)
        used = answer_in(reply, answers, known)

        def as_case(turn: Turn, is_sent: bool) -> Turn:
            """An earlier reply has feedback of its own, and an answer stays the lead's to edit."""
            if turn.role != config.reply_role:
                return turn
            is_answer = used if is_sent else answer_in(turn.content, answers, known)
            if is_answer:
                return turn._replace(content=OMITTED, weight=0)
            return turn._replace(weight=int(is_sent))

        context = [as_case(turn, False) for turn in turns[-_CONTEXT_TURNS - 1 : -1]]
        latest = whole._replace(
            turns=[*context, as_case(turns[-1], True)],
            addresses=tuple(customer_keys(whole, config.reply_role)),
        )
        ingested = self._blanked([latest], model)
        outcome = outcome_of([o if isinstance(o, str) else o.reply for o in offered], sent)
        event = {
            "time": now,
            "agent": agent,
            "outcome": outcome.name,
            "characters": outcome.characters,
            "saved": min(outcome.characters, outcome.saved + completed),
            "was_reliable": was_reliable or any(offer.is_reliable for offer in offers),
            "answer": used and used.id,
            "checksum": zlib.crc32(reply.encode()) & 0xFFFF,
        }

        def edit(db: Transaction) -> Feedback:
            refuse_if_retrained(db, model)
            db.is_correction = False
            for row in db.rows(EVENTS, [key]):
                # One that was taken back may come again under its id, corrected.
                is_changed = row.data.get("checksum") != event["checksum"]
                if not (row.data.get("is_taken_back") and is_changed):
                    return Feedback(its_id, row.data["outcome"])
            db.put(EVENTS, {key: event})
            put_policy(db, ingested.policy)
            add_reply(db, Sent(key, now, whole, ingested.entries[0]))
            return Feedback(its_id, outcome.name)

        feedback = self._commit(edit)
        self._close(turns[:-1])
        return feedback

    def _close(self, turns: list[Turn]) -> None:
        """Forget whatever was kept for typing the reply to these turns."""

    def take_back(self, feedback_id: str) -> None:
        """Forget a sent reply, by the id that `record_feedback` gave."""
        key = _event_key(feedback_id)

        def edit(db: Transaction) -> None:
            if not (rows := db.rows(EVENTS, [key])):
                raise NotFound("No sent reply has that id.")
            remove_reply(db, key, was_suggested=rows[0].data["outcome"] == "accepted")
            db.put(EVENTS, {key: rows[0].data | {"is_taken_back": True, "answer": None}})

        self._commit(edit)

    def stats(self) -> Stats:
        """What became of the suggestions, and which questions had none."""
        with self.store.reading() as db:
            events = [row for row in feedback_events(db) if not row.data.get("is_taken_back")]
            questions = unanswered_in(db, events)
        encoder = self.model.current_bank().encoder if len(questions) > 1 else None
        return stats_of([row.data for row in events], grouped(questions, encoder))


def _event_key(feedback_id: str) -> str:
    return short_digest(f"feedback-{feedback_id}")


def _addresses(messages: Chat, config: DialogConfig) -> tuple[str, ...]:
    """Those in the other party's messages as they came, since cleaning takes signatures out."""
    theirs = (m for m in messages if usual_role(m["role"]) not in (ASSISTANT, config.reply_role))
    return tuple(found for m in theirs for found in addresses_in(content_text(m.get("content"))))
