"""Adding and erasing conversations, and editing approved answers."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..dataset_scripts import ReadOptions, Source, read_answers, read_corpus
from ..dialogue import Answer, Dialogue, examples_of
from ..retrieval.phrase_rules import PhraseRules
from ..store import Entry, ModelInfo, Transaction
from ..store.answers import approve, stored_answers, withdraw
from ..store.conversations import ALREADY_THERE, admit, earlier_copies, note_copies, with_id
from ..store.erasing import allow, erase, erase_customer, erasures_of
from ..store.ingest import Ingested, in_model_roles, ingest
from ..store.marks import Batch
from ..store.phrases import phrase_rules
from ..store.policy import put_policy, read_policy
from ..store.rules import Erasures
from ..utils.errors import InputError, NotFound
from ..utils.memory import gc_disabled
from ..utils.progress import logger, summary
from .base import refuse_if_retrained
from .phrases import PhrasesMixin

_SHARE_AN_ID = "share their id with another dialogue, and removing that id takes out both"
_ONLY_SHARED = (
    "\nOnly wording that several customers were sent is offered. Add a one-off answer with "
    "--approved."
)


class EditsMixin(PhrasesMixin):
    """Each edit returns a summary for the user, and is in force once it has returned."""

    @gc_disabled()
    def add_cases(self, data: Source, options: ReadOptions | None = None) -> str:
        """Blank conversations as training would, and use them from the next reply on.

        Args:
            data: Any source that `read_corpus` takes.
            options: The flags for reading files.
        """
        if not self.model.config.num_cases:
            raise InputError(
                "This model reads no similar cases. Teach it with `train --from` instead."
            )
        store = self._editable()
        with store.reading() as db:
            model, erasures = db.model, Erasures().include(db)
        config, role = model.config, model.roles[0]
        corpus = read_corpus(data, options, usual_role=role).require_examples()
        logger.info(corpus.summary())
        read = [
            in_model_roles(dialogue, corpus.reply_role, config) for dialogue in corpus.dialogues
        ]
        allowed, notes = erasures.applied_to(Batch(read, role))
        dialogues = [d for d in allowed.values() if any(examples_of(d, role))]
        with store.reading() as db:
            copies = earlier_copies(db, Batch(dialogues, role))
            held = {n for n in copies if any(_has_all(e, dialogues[n], role) for e in copies[n])}
            new = [dialogue for n, dialogue in enumerate(dialogues) if n not in held]
            outdated = {entry.key for entries in copies.values() for entry in entries}
            namesakes = sum(any(e.key not in outdated for e in with_id(db, d.id)) for d in new)
        ingested, now = self._blanked(new, model), time.time()
        advice = _ONLY_SHARED * (self.model.config.shares_only and bool(new))

        def edit(db: Transaction) -> str:
            refuse_if_retrained(db, model)
            put_policy(db, ingested.policy)
            note_copies(db, Batch([dialogues[n] for n in sorted(held)], role), are_added=True)
            admitted = admit(db, ingested.new, "added", now)
            count = len(new) - admitted[ALREADY_THERE]
            admitted[ALREADY_THERE] += len(held)
            more = {
                "had private details blanked": sum(any(d.private) for d in ingested.new),
                _SHARE_AN_ID: namesakes,
            }
            headline = f"Added {count:,} dialogues. The bank has {db.cases:,} cases."
            return summary(headline, {**notes, **admitted, **more}) + advice

        return self._commit(edit)

    def _blanked(self, dialogues: Sequence[Dialogue], model: ModelInfo) -> Ingested:
        with self.store.reading() as db:
            policy = read_policy(db)
        return ingest(dialogues, model.roles[0], model.config, policy=policy, is_addition=True)

    def answers(self) -> list[Answer]:
        """The approved answers."""
        with self.store.reading() as db:
            return stored_answers(db)

    def answers_with_uses(self) -> list[dict[str, Any]]:
        """The same as JSON has them, each with the number of times that it was sent."""
        with self.store.reading() as db:
            uses = db.answer_uses()
            return [a._asdict() | {"uses": uses.get(a.id, 0)} for a in stored_answers(db)]

    def add_answers(
        self,
        data: Source,
        options: ReadOptions | None = None,
        *,
        scope: Mapping[str, str] | str | None = None,
        replace: bool = False,
        by: str = "",
    ) -> str:
        """Approve answers, which are stored and offered just as they are written.

        One with a stored answer's id replaces that answer. `Conflict` is raised if one has another
        answer's question or title, or if it brings a `version` that is no longer the stored one.

        Args:
            data: A file, folder or list of records: questions with answers, or macros.
            scope: The facts that a conversation needs for them, such as `{"brand": "Lumo"}`.
            replace: Let the new answers win any such conflict.
            by: The name to log. By default it is the login.
        """
        new = read_answers(data, options, scope)

        def edit(db: Transaction) -> str:
            rules = PhraseRules(phrase_rules(db))
            notes = {
                "earlier ones were replaced": approve(db, new, replace, by),
                "hold a retired or replaced phrase, and are offered with that change": sum(
                    rules.applied_to(a.text) != a.text for a in new
                ),
                "have no question, and are found by their own words": sum(
                    not a.questions for a in new
                ),
            }
            count = len(stored_answers(db))
            return summary(f"Approved {len(new):,} answers. The bank has {count:,}.", notes)

        return self._commit(edit)

    def remove_answer(self, answer_id: str, version: int = 0, *, by: str = "") -> None:
        """With a `version`, `Conflict` is raised if the answer has been changed since."""

        def edit(db: Transaction) -> None:
            found = [answer for answer in stored_answers(db) if answer.id == answer_id]
            if not found:
                raise InputError("The bank has no such approved answer.")
            withdraw(db, found[0], version, by)

        self._commit(edit)

    def remove_cases(self, ids: Iterable[str]) -> str:
        """Erase conversations, and keep them out of later data. Or delete approved answers.

        Args:
            ids: Their own ids, or those that a search shows. If one is unknown, none is removed.
        """
        wanted = _each(ids)

        def edit(db: Transaction) -> str:
            answers = {answer.id: answer for answer in stored_answers(db) if answer.id in wanted}
            found = {its_id: with_id(db, its_id) for its_id in wanted if its_id not in answers}
            if missing := [i for i in found if not (found[i] or erasures_of(db, [i]))]:
                raise NotFound(
                    "Nothing was removed: the bank has no dialogue "
                    f"{', '.join(map(repr, missing))}. "
                    "Where the data had no ids, `cases search` shows the ones to use."
                )
            for answer in answers.values():
                withdraw(db, answer)
            gone = erase(db, [entry for entries in found.values() for entry in entries])
            notes = {
                "had been removed already": sum(not entries for entries in found.values()),
                "of those ids also name a dialogue: run this again to remove that too": sum(
                    bool(with_id(db, its_id)) for its_id in answers
                ),
            }
            return _removal(
                db, gone, f" and {len(answers):,} approved answers" * bool(answers), notes
            )

        return self._commit(edit)

    def remove_customer(self, customer: str) -> str:
        """Erase all of one customer's conversations, and keep the customer out of later data.

        If there are none, the second still holds, and `NotFound` is raised to say so.

        Args:
            customer: Their e-mail address, or their id in the help desk.
        """
        if not customer.strip():
            raise InputError("Name the customer by their e-mail address or their id.")

        def edit(db: Transaction) -> str | None:
            return _removal(db, gone) if (gone := erase_customer(db, customer)) else None

        if not (removal := self._commit(edit)):
            raise NotFound(
                "Nothing was removed: no conversation in the bank is marked as that customer's. "
                "One is marked if its export, messages or facts gave that address or id. Any that "
                "come later will be left out."
            )
        return removal

    def allow(self, ids: Iterable[str] = (), customer: str = "") -> str:
        """Lift the erasure of conversations or of a customer, so that later data may bring them."""
        wanted = _each(ids)
        if not self._commit(lambda db: allow(db, wanted, customer)):
            raise NotFound("Nothing has been erased under that id or address.")
        return "They may come in again, with `cases add` or the next training."


def _each(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(str, [ids] if isinstance(ids, str) else ids)))


def _has_all(entry: Entry, dialogue: Dialogue, role: str) -> bool:
    """Whether a stored copy of the dialogue's start has all of its turns and replies."""
    replies = sum(1 for _ in examples_of(dialogue, role))
    return len(entry.dialogue.turns) >= len(dialogue.turns) and entry.count_cases(role) >= replies


def _removal(
    db: Transaction, gone: Sequence[Entry], also: str = "", notes: Mapping[str, int] = {}
) -> str:
    headline = f"Removed {len(gone):,} dialogues{also}. The bank has {db.cases:,} cases."
    return summary(headline, notes)
