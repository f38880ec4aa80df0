"""What a team runs: suggestions, completions, feedback and edits, over one model and one store."""

from collections.abc import Hashable, Mapping
from datetime import datetime
from typing import Any, cast
from weakref import WeakKeyDictionary, proxy

from ..dialogue import Example, Turn
from ..generation.completion import Completer
from ..inputs import Chat, Prompt, read_chat
from ..inputs.chats import prompt_for
from ..modeling import DialogModel
from ..privacy.greetings import part_of_day
from ..store.conversations import with_id
from ..utils.errors import NotFound
from ..utils.lru import LRUCache
from ..utils.precision import generation_precision
from .completions import Completion, completion_of, new_completer
from .drafts import Suggestions, suggest
from .feedback import FeedbackMixin
from .sources import Case, turns_shown

_CONVERSATIONS_KEPT = 128


class ReplyAssistant(FeedbackMixin):
    """Drafts replies, learns from those that were sent, and takes corrections.

    Threads can share one, and any number of processes can share a folder.

    Example:
        >>> assistant = ReplyAssistant.from_pretrained("my-model")
        >>> chat = [{"role": "user", "content": "Do you repair antique gramophones?"}]
        >>> sent = [
        ...     assistant.record_feedback(chat, "Yes, our workshop does.", customer=customer)
        ...     for customer in ("4711", "4712")
        ... ]
        >>> assistant.suggest(chat).suggestions[0].reply
        'Yes, our workshop does.'
        >>> assistant.take_back(sent[1].id)
        >>> "workshop" in assistant.suggest(chat).suggestions[0].reply
        False
    """

    def __init__(self, model: DialogModel | None) -> None:
        super().__init__(model)
        # Those that agents are typing in. A newly sent reply leaves them be, or every agent's
        # conversation would be read again in mid-word. Any correction clears them.
        self.conversations: LRUCache[tuple[Hashable, ...], Completer] = LRUCache(
            _CONVERSATIONS_KEPT
        )
        self._read_with: Hashable = None

    def suggest(
        self,
        messages: Chat,
        count: int = 3,
        dialog_act: str | None = None,
        typed: str = "",
        facts: Mapping[str, Any] | None = None,
        *,
        agent: str = "",
        now: datetime | None = None,
        follow_up: bool = False,
    ) -> Suggestions:
        """Several messages that differ. The arguments are those of `hf_dialog_copy.suggest`."""
        return suggest(
            self.model,
            messages,
            count,
            dialog_act,
            typed,
            facts,
            agent=agent,
            now=now,
            follow_up=follow_up,
        )

    def complete(
        self,
        messages: Chat,
        typed: str,
        dialog_act: str | None = None,
        facts: Mapping[str, Any] | None = None,
        *,
        agent: str = "",
        now: datetime | None = None,
        follow_up: bool = False,
    ) -> Completion:
        """What comes after `typed`. The arguments are those of `hf_dialog_copy.complete`."""
        model = self.model
        prompt = prompt_for(messages, model.config, facts, agent, now, follow_up)
        [completer] = self.conversations.get_all(
            [self._key(model, prompt, dialog_act)],
            lambda _: [new_completer(model, prompt, dialog_act)],
        )
        return _completion(completer, typed)

    def complete_if_read(
        self, messages: Chat, typed: str, dialog_act: str | None, **options: Any
    ) -> Completion | None:
        """The same, or None at a conversation's first keystroke, which is the slow one."""
        model = self.model
        prompt = prompt_for(messages, model.config, **options)
        completer = self.conversations.get(self._key(model, prompt, dialog_act))
        return _completion(completer, typed) if completer else None

    def _key(self, model: DialogModel, prompt: Prompt, act: str | None) -> tuple[Hashable, ...]:
        state = id(model.follower), model.follower.corrections(), model.weights_version
        if state != self._read_with:
            self.conversations.clear()
            self._read_with = state
        agent, now, sent = prompt.sender
        return state, act, agent, part_of_day(now), sent, tuple(prompt.turns)

    def _close(self, turns: list[Turn]) -> None:
        self.conversations.discard_where(lambda key: key[-1] in (tuple(turns), tuple(turns[:-1])))

    def search_cases(self, messages: Chat, count: int | None = None) -> list[Example]:
        """The cases that the search back end finds for a conversation.

        Args:
            count: By default 3, or as many as the network attends to.
        """
        config, bank = self.model.config, self.model.current_bank()
        usual = config.num_cases if config.attends_to_cases else 3
        return bank.search([read_chat(messages, config)], count or usual)[0]

    def conversation(self, conversation_id: str) -> Case:
        """A past conversation in full, as it is stored."""
        with self.store.reading() as db:
            for entry in with_id(db, conversation_id):
                return turns_shown(entry.dialogue.id, entry.dialogue.turns, db.model.config)
        raise NotFound("The bank has no such conversation.")


def _completion(completer: Completer, typed: str) -> Completion:
    with generation_precision(completer.model.device):
        return completion_of(completer, typed)


_ASSISTANTS: WeakKeyDictionary[DialogModel, ReplyAssistant] = WeakKeyDictionary()


def assistant_of(model: DialogModel) -> ReplyAssistant:
    """The one behind the functions that take a model. It does not keep the model alive."""
    return _ASSISTANTS.setdefault(model, ReplyAssistant(cast(DialogModel, proxy(model))))


def complete(
    model: DialogModel,
    chat: Chat,
    typed: str,
    dialog_act: str | None = None,
    facts: Mapping[str, Any] | None = None,
    *,
    agent: str = "",
    now: datetime | None = None,
    follow_up: bool = False,
) -> Completion:
    """Offer what comes after `typed`, as far as that is expected to save the most keys.

    The conversation is read once, so call this again at every keystroke.

    Args:
        chat: The messages before the reply, each with a `role` and a `content`.
        typed: The reply so far. It may stop within a word.
        dialog_act: The act that the reply should perform, for a model that follows acts.
        facts, agent, now, follow_up: As for `suggest`.

    Example:
        >>> from transformers import AutoModel
        >>> model = AutoModel.from_pretrained("my-model")
        >>> chat = [{"role": "user", "content": "Where is order QX-48213?"}]
        >>> complete(model, chat, "Your order Q").text[:7]
        'X-48213'
    """
    return assistant_of(model).complete(
        chat, typed, dialog_act, facts, agent=agent, now=now, follow_up=follow_up
    )
