"""What a team runs: a model, and the conversations that agents are typing in."""

from collections.abc import Mapping
from typing import Any, cast
from weakref import WeakKeyDictionary, proxy

from ..generation.completion import Completer
from ..inputs import Chat, read_chat, with_facts
from ..modeling import DialogModel
from ..utils.lru import LRUCache
from ..utils.precision import generation_precision
from .completions import Completion, completion_of, new_completer

_CONVERSATIONS_KEPT = 128


class ReplyAssistant:
    def __init__(self, model: DialogModel) -> None:
        self.model = model
        self.conversations: LRUCache[object, Completer] = LRUCache(_CONVERSATIONS_KEPT)

    def complete(
        self,
        messages: Chat,
        typed: str,
        dialog_act: str | None = None,
        facts: Mapping[str, Any] | None = None,
    ) -> Completion:
        model = self.model
        turns = with_facts(read_chat(messages, model.config), facts)
        key = model.current_bank(), model.weights_version, dialog_act, *turns
        [completer] = self.conversations.get_all(
            [key], lambda _: [new_completer(model, turns, dialog_act)]
        )
        with generation_precision(model.device):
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
) -> Completion:
    """Offer what comes after `typed`, as far as that is expected to save the most keys.

    The conversation is read once, so call this again at every keystroke.

    Args:
        chat: The messages before the reply, each with a `role` and a `content`.
        typed: The reply so far. It may stop within a word.
        dialog_act: The act that the reply should perform, for a model that follows acts.
        facts: What is known of the case, as for `suggest`.

    Example:
        >>> from transformers import AutoModel
        >>> model = AutoModel.from_pretrained("my-model")
        >>> chat = [{"role": "user", "content": "Where is order QX-48213?"}]
        >>> complete(model, chat, "Your order Q").text[:7]
        'X-48213'
    """
    return assistant_of(model).complete(chat, typed, dialog_act, facts)
