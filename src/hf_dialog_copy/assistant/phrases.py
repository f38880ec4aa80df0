"""Finding, retiring and replacing the team's phrases."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from ..retrieval.phrase_rules import PhraseRules
from ..retrieval.phrases import Phrase, count_holding, phrases_in
from ..store import Transaction
from ..store.log import Change, changes_logged, log_change
from ..store.phrases import PhraseRule, lift_phrase_rule, phrase_rules, put_phrase_rule
from ..store.schema import EVENTS
from ..text import Blank
from ..text.phrases import PhraseKey, find_phrase, phrase_key
from ..utils.errors import Conflict, InputError, NotFound
from .base import AssistantBase

MAX_PHRASE_CHARACTERS = 2000


@dataclass
class UnsharedReply:
    question: str
    reply: str
    agent: str
    time: float


class PhrasesMixin(AssistantBase):
    """Each edit returns a summary for the user. Its `by` is the name to log, by default the login.

    A phrase is any run of words. Case, punctuation, articles and "please" make no difference.
    """

    def phrases(self, text: str = "") -> list[Phrase]:
        """Those that are offered or, with a `text`, all that hold it. The commonest come first."""
        found = phrases_in(self.model.current_bank(), _key_of(text) if text.strip() else ())
        return [phrase for phrase in found if text.strip() or phrase.is_offered]

    def retire_phrase(self, text: str, *, by: str = "") -> str:
        """Never offer a sentence that holds it, until `restore_phrase`."""
        count = self._put(PhraseRule(text.strip(), None), by)
        return f"Retired it. Replies and approved answers that held it: {count:,}."

    def replace_phrase(self, old: str, new: str, *, by: str = "") -> str:
        """Offer `new` wherever `old` would have been, until `restore_phrase`."""
        if not new.strip():
            raise InputError("The new wording is empty. To offer nothing, retire the phrase.")
        _key_of(new)
        count = self._put(PhraseRule(old.strip(), new.strip()), by)
        return f"Replaced it. Replies and approved answers that held it: {count:,}."

    def _put(self, rule: PhraseRule, by: str) -> int:
        """Returns the number of texts that it changes. One that changes none is a slip."""
        key = _key_of(rule.old)
        self._editable()
        bank = self.model.current_bank()
        others = [other for other in bank.rules.rules if phrase_key(other.old) != key]
        if is_known := len(others) < len(bank.rules.rules):
            bank = bank.with_rules(bank.policy, PhraseRules(others))
        if not ((count := count_holding(bank, key)) or is_known):
            raise NotFound(
                "Nothing was changed: no reply or approved answer holds those words. "
                "Search the phrases for a few of them."
            )

        def edit(db: Transaction) -> None:
            _refuse_if_built_on(phrase_rules(db), key)
            put_phrase_rule(db, rule)
            log_change(db, by, "replace" if rule.new else "retire", *rule)

        self._commit(edit)
        return count

    def restore_phrase(self, text: str, *, by: str = "") -> str:
        """Undo the retiring or replacing of a phrase, which is named by its old wording."""
        key = _key_of(text)

        def edit(db: Transaction) -> None:
            rules = phrase_rules(db)
            rule = next((rule for rule in rules if phrase_key(rule.old) == key), None)
            if not rule:
                raise NotFound("No phrase with those words is retired or replaced.")
            _refuse_if_built_on(rules, key)
            lift_phrase_rule(db, rule)
            log_change(db, by, "restore", rule.old)

        self._commit(edit)
        return "Restored it."

    def phrase_rules(self) -> list[PhraseRule]:
        """The retired and replaced phrases, in the order in which they are applied."""
        with self.store.reading() as db:
            return list(phrase_rules(db))

    def changes(self) -> list[Change]:
        """Who changed the phrases and approved answers, and when. The latest come first."""
        with self.store.reading() as db:
            return changes_logged(db)

    def unshared_replies(self, count: int = 100) -> list[UnsharedReply]:
        """The latest sent replies that cannot be offered whole, unless they are approved."""
        bank, found = self.model.current_bank(), dict[str, tuple[str, str, float]]()
        shared, role = bank.shared, bank.config.reply_role
        done = {"", *(answer.text for answer in bank.approved.answers)}
        sent = ((reply, entry.dialogue.turns) for entry in bank.entries for reply in entry.replies)
        for reply, turns in sorted(sent, key=lambda pair: -pair[0].time):
            text = shared.edited(turns[reply.position].content)
            if text in done or text == Blank.OMITTED.strip() or shared.sendable(text) == text:
                continue
            asked = (turn.content for turn in turns[: reply.position][::-1] if turn.role != role)
            found[reply.key] = next(asked, ""), text, reply.time
            done.add(text)
            if len(found) == count:
                break
        with self.store.reading() as db:
            agents = {row.key: row.data.get("agent", "") for row in db.rows(EVENTS, found)}
        return [
            UnsharedReply(question, text, agents.get(key, ""), time)
            for key, (question, text, time) in found.items()
        ]


def _refuse_if_built_on(rules: Sequence[PhraseRule], key: PhraseKey) -> None:
    """A later rule that names this one's new wording would silently stop matching."""
    for earlier, later in combinations(rules, 2):
        if not (earlier.new and phrase_key(earlier.old) == key):
            continue
        pairs = permutations([earlier.new, later.old])
        if any(any(find_phrase(text, phrase_key(part))) for text, part in pairs):
            raise Conflict(
                f"Nothing was changed: the later rule for {later.old!r} builds on {earlier.new!r}. "
                "Restore that first, or replace the wording that is offered now."
            )


def _key_of(text: str) -> PhraseKey:
    if len(text) > MAX_PHRASE_CHARACTERS:
        raise InputError(f"A phrase may have at most {MAX_PHRASE_CHARACTERS:,} characters.")
    if not (key := phrase_key(text)):
        raise InputError(
            "A phrase needs a word besides articles, punctuation and words such as 'please'."
        )
    return key
