"""Several replies that differ, each with a confidence and the origin of its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..dialogue.acts import Acts, act_numbers
from ..generation import DialogGenerationMixin
from ..generation.cases import find_neighbours
from ..inputs import Chat, Prompt, read_chat, with_facts
from ..inputs.chats import GivenFacts, facts_for_each, read_typed, split_begun
from ..inputs.truncation import is_truncated
from ..retrieval.approved import Match
from ..retrieval.retriever import Excluded
from ..utils.errors import InputError
from ..utils.precision import generation_precision
from .answers import answers_for
from .candidates import Candidate, Kind, Pool, gather, with_fillings
from .choice import Choice
from .filling import Filler
from .origins import Origins, Word
from .sampling import Sampler
from .sources import Case

MAX_SUGGESTIONS = 10


@dataclass
class Suggestion:
    reply: str
    confidence: float  # from 0 to 1: how much wording it is expected to share with the true reply
    words: list[Word]
    is_reliable: bool  # whether it is worth showing
    kind: Kind
    case: str | None  # the id of the past conversation or approved answer that it is
    act: str | None = None  # that it performs, where the model can tell
    is_cut: bool = False  # whether the model ran out of room or of shared wording, or began to loop


@dataclass
class Suggestions:
    suggestions: list[Suggestion]  # the best first
    cases: list[Case]  # the nearest, and any others that the suggestions draw on
    is_truncated: bool  # whether the latest turn was so long that the model skipped its middle


class Drafting:
    """The work on one conversation, done only as far as a caller needs it.

    Args:
        excluded: Cases that it must not be shown.
    """

    def __init__(
        self,
        model: DialogGenerationMixin,
        chat: Chat,
        dialog_act: str | None = None,
        excluded: Excluded = (),
        rerank: bool = True,
        typed: str = "",
        facts: Mapping[str, Any] | None = None,
    ) -> None:
        chat, self.typed = (chat, read_typed(typed)) if typed else split_begun(chat, model.config)
        self.model, self.chat, self.bank = model, chat, model.current_bank()
        self.turns = with_facts(read_chat(chat, model.config), facts)
        self.choice = Choice(**model.config.choice or {})
        [self.prompt] = model.encode_prompts(
            [Prompt(self.turns, self.typed)], None, dialog_act, (), [excluded], rerank
        )
        self.neighbours = self.prompt.neighbours
        if model.config.attends_to_cases:  # its reranker has been at work once already
            [self.neighbours] = find_neighbours(
                model, self.bank, [self.turns], [excluded], False, [self.prompt.act]
            )
        self.sampler = Sampler(model, self.prompt)
        # The filler reads past replies from their start, which a typed text has already passed.
        is_filling = self.neighbours and not self.typed
        self.filler = Filler(self.sampler, self.bank.policy if is_filling else None)

    def pool(self, count: int) -> Pool:
        return gather(
            self.sampler,
            self.filler,
            self.neighbours,
            self.bank,
            count,
            self.choice.sample_share > 0,
        )

    @property
    def familiarity(self) -> float:
        """From 0 to 1. Without cases, it is the share of the turn's words that the model knows."""
        if self.neighbours:
            return min(1.0, self.neighbours.familiarity)
        words = self.prompt.spoken[-1].ids[:-1]
        return sum(word < len(self.model.vocabulary) for word in words) / max(1, len(words))

    def suggestions(self, pool: Pool, count: int) -> Suggestions:
        config, origins = self.model.config, Origins(self.chat, self.sampler)
        asked, near = answers_for(self.bank, self.turns, self.typed, count)
        agreements = self.choice.agreements(pool)
        chosen = self.choice.choose(pool, max(1, count - len(asked) - len(near)))
        candidates = with_fillings(pool.candidates, chosen, self.filler)
        others = [self._suggestion(pool, candidates[n], agreements[n], origins) for n in chosen]
        first, last = ([_approved(match, origins) for match in some] for some in (asked, near))
        found: dict[str, Suggestion] = {}
        for suggestion in (*first, *others, *last):  # an approved answer may be a past reply too
            found.setdefault(suggestion.reply, suggestion)
        is_long = is_truncated(self.turns[-1].content, config.max_turn_words)
        return Suggestions(list(found.values())[:count], origins.cases, is_long)

    def _suggestion(
        self, pool: Pool, candidate: Candidate, agreement: float, origins: Origins
    ) -> Suggestion:
        words, case = origins.of_candidate(candidate), candidate.case
        confidence = self.choice.confidence(agreement, self.familiarity)
        trust = self.choice.trust(pool, candidate.text, confidence)
        is_cut = candidate.draft is not None and candidate.draft.is_cut
        reply = "".join(word.text for word in words)
        is_whole = not is_cut and reply.strip() != self.typed.strip()
        is_sound = is_whole and bool(case or not self.bank.shared.is_scarce)
        return Suggestion(
            reply,
            confidence,
            words,
            self.choice.is_reliable(trust, self.familiarity) and is_sound,
            candidate.kind,
            case.dialogue.id if case else None,
            self._act_of(candidate),
            is_cut,
        )

    def _act_of(self, candidate: Candidate) -> str | None:
        acts, label = self.model.config.acts, candidate.case and candidate.case.reply.act
        if label in acts:
            return label
        if not (acts and hasattr(self.model, "acts_seen_in")):
            return None
        return acts[self.model.acts_seen_in([candidate.text])[0]]


def _approved(match: Match, origins: Origins) -> Suggestion:
    answer, is_asked = match.answer, match.is_asked_for
    confidence = round(min(1.0, match.similarity) if is_asked else match.similarity / 4, 3)
    words = origins.of_answer(answer)
    is_filled = any(word.field for word in words)
    text = "".join(word.text for word in words) if is_filled else answer.text
    return Suggestion(text, confidence, words, is_asked, "approved", answer.id)


@torch.inference_mode()
def suggest(
    model: DialogGenerationMixin,
    chat: Chat,
    count: int = 3,
    dialog_act: str | None = None,
    typed: str = "",
    facts: Mapping[str, Any] | None = None,
) -> Suggestions:
    """Offer several replies that differ. The same chat always gets the same ones.

    Args:
        chat: Messages, each with a `role` and a `content`.
        count: From 1 to 10. Fewer come back if the model finds no more that differ.
        dialog_act: The act that they should perform, for a model that follows acts.
        typed: What they should all begin with. A last message from `assistant` means the same.
        facts: What is known of the case, such as `{"order": {"eta": "Friday"}}`. A last message
            from `tool` means the same.

    Example:
        >>> from transformers import AutoModel
        >>> model = AutoModel.from_pretrained("my-model")
        >>> found = suggest(model, [{"role": "user", "content": "Where is order QX-48213?"}])
        >>> [word.source for word in found.suggestions[0].words if "QX" in word.text]
        ['conversation']
    """
    if not 1 <= count <= MAX_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MAX_SUGGESTIONS} suggestions, not {count}.")
    with generation_precision(model.device):
        drafting = Drafting(model, chat, dialog_act, typed=typed, facts=facts)
        return drafting.suggestions(drafting.pool(count), count)


def first_replies(
    model: DialogGenerationMixin, chats: Sequence[Chat], acts: Acts, facts: GivenFacts
) -> list[str]:
    numbers = act_numbers(acts, model.config.acts, len(chats))
    names = (None if number is None else model.config.acts[number] for number in numbers)
    return [
        suggest(model, chat, 1, act, facts=its).suggestions[0].reply
        for chat, act, its in zip(chats, names, facts_for_each(facts, len(chats)), strict=True)
    ]
