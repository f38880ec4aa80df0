"""What people have put in and taken out of the earlier models, and how a new one inherits it."""

import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..dataset_scripts import Corpus
from ..modeling import DialogModel
from ..modeling.saving.bank import store_in
from ..modeling.saving.commits import read_whole
from ..privacy import Policy
from ..privacy.phrases import Phrases
from ..retrieval.follower import BankFollower
from ..store import ModelInfo, Transaction
from ..store.conversations import admit
from ..store.entries import KEPT_ORIGINS
from ..store.log import feedback_events
from ..store.marks import Batch
from ..store.merging import Fork, is_kept, merge
from ..store.phrases import phrase_rules
from ..store.policy import put_policy
from ..store.rules import Erasures, lift_rules, rules_of
from ..store.schema import ANSWERS, CONVERSATIONS
from ..utils.errors import InputError
from ..utils.memory import gc_disabled
from ..utils.progress import logger, summary
from .prepare import Prepared
from .settings import TrainSettings


class Corrections:
    """Those of the model in the `output` folder, and of the `base` that training goes on from."""

    def __init__(self, output: Path, base: DialogModel | None, settings: TrainSettings) -> None:
        self._replaced = read_whole(output, lambda: store_in(output))[1]
        self._base, self._erasures = base, Erasures()
        public, private = set[str](), set[str]()
        for store in filter(None, (self._replaced, base.follower.store if base else None)):
            with store.reading() as db:
                self._erasures.include(db)
                public.update(rules_of(db, "public"))
                private.update(rules_of(db, "private"))
        earlier = Policy(public=Phrases(frozenset(public)), private=Phrases(frozenset(private)))
        self.policy = earlier.declaring(settings.declared())  # with nothing but the phrases
        self._no_longer_private = private - self.policy.private.digests
        self._phrases = {
            "private phrases": len(Phrases(frozenset(private - self._no_longer_private))),
            "public phrases": len(earlier.public),
        }

    def applied_to(self, corpus: Corpus) -> Corpus:
        """Without what has been erased or taken back."""
        allowed, notes = self._erasures.applied_to(Batch(corpus.dialogues, corpus.reply_role))
        if not notes.total():
            return corpus
        logger.info(summary("By earlier corrections:", notes))
        if not allowed:
            raise InputError("All of that data has been erased. `cases allow` lifts an erasure.")
        return replace(corpus, dialogues=list(allowed.values()))

    @gc_disabled()
    def give_to(self, model: DialogModel, prepared: Prepared) -> None:
        """Give the trained model a store: its new conversations, and all that is kept.

        This comes last, so that it has whatever was sent or corrected during training too.
        """
        bank, config, base = prepared.bank, model.config, self._base
        store = Fork.create(ModelInfo(config.roles, config.privacy))
        with store.writing() as db:
            put_policy(db, bank.policy)
            if base:
                with base.follower.store.reading() as earlier:
                    merge(db, earlier)
            # The output's last retraining may have dropped the base's export, which erased nothing.
            exported = {key for key, origin in db.origins().items() if origin not in KEPT_ORIGINS}
            if self._replaced:
                with self._replaced.reading() as earlier:
                    merge(db, earlier, 0, lambda r: is_kept(r) if r.data else r.key not in exported)
            lift_rules(db, "private", self._no_longer_private)
            kept = _kept(db) | self._phrases
            added_at = time.time() if base else 0
            copies = admit(db, prepared.new, "export", added_at)
            admit(db, prepared.held_out, "export", added_at)  # the fitting is done with them
        model.follower = BankFollower(bank, store)
        kept["conversations that the new data holds too, each counted once"] = copies.total()
        if any(kept.values()):
            logger.info(summary("Kept from before:", kept))


def _kept(db: Transaction) -> dict[str, int]:
    origins = db.origins()
    sent = db.rows(CONVERSATIONS, (key for key in origins if origins[key] == "sent"))
    return {
        "approved answers": len(db.rows(ANSWERS)),
        "retired or replaced phrases": len(phrase_rules(db)),
        "added conversations": Counter(origins.values())["added"],
        "sent replies": sum(len(row.entry.replies) for row in sent),
        "records of feedback, for the statistics": len(feedback_events(db)),
        "erased customers": len(rules_of(db, "customer")),
        "erased conversations": len(rules_of(db, "conversation")),
    }
