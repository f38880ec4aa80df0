"""Several messages that differ, each with its chance of being right and the origin of its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import torch

from ..dialogue.acts import Acts, act_numbers
from ..generation import DialogGenerationMixin
from ..generation.cases import find_neighbours
from ..inputs import Chat, Prompt
from ..inputs.chats import GivenFacts, facts_for_each, prompt_for, read_typed, split_begun
from ..inputs.truncation import is_truncated
from ..retrieval.approved import Match
from ..retrieval.retriever import Excluded
from ..utils.errors import InputError
from ..utils.precision import generation_precision
from .answers import answers_for
from .candidates import (
    Candidate,
    Kind,
    References,
    credited,
    drafts_alone,
    filled,
    is_fragment,
    likeliest_draft,
    past_candidates,
    sampled_references,
)
from .choice import RELIABLE, chances_of, choose
from .features import Features, features_of
from .filling import Filler
from .next_messages import next_messages
from .origins import Origins, Word
from .sampling import Sampler
from .sources import Case

MAX_SUGGESTIONS = 10
_UNLIKE_ANY_CASE = 0.3  # as a familiarity. The network then knows better than the cases


@dataclass
class Suggestion:
    reply: str
    confidence: float  # from 0 to 1: the chance that it is right
    words: list[Word]
    is_reliable: bool  # whether that chance reaches the bar
    kind: Kind
    case: str | None  # the id of the past conversation or approved answer that it is
    act: str | None = None  # that it performs, where the model can tell
    is_cut: bool = False  # whether the model ran out of room or of shared wording, or began to loop


@dataclass
class Suggestions:
    suggestions: list[Suggestion]  # the best first
    cases: list[Case]  # the nearest, and any others that the suggestions draw on
    is_truncated: bool  # whether the latest turn was so long that the model skipped its middle


class Pool(NamedTuple):
    candidates: list[Candidate]
    features: Features
    first: int | None = None  # the one that has to be the first suggestion


class Drafting:
    """The work on one conversation.

    Args:
        excluded: Cases that it must not be shown.
    """

    def __init__(
        self,
        model: DialogGenerationMixin,
        prompt: Prompt,
        dialog_act: str | None = None,
        excluded: Excluded = (),
        rerank: bool = True,
    ) -> None:
        self.model, self.bank = model, model.current_bank()
        [self.prompt] = model.encode_prompts([prompt], None, dialog_act, (), [excluded], rerank)
        self.neighbours = self.prompt.neighbours
        if model.config.attends_to_cases:  # its reranker has been at work once already
            [self.neighbours] = find_neighbours(
                model, self.bank, [prompt], [excluded], False, [self.prompt.act]
            )
        self.sampler = Sampler(model, self.prompt)

    def pool(self, count: int) -> Pool | None:
        """Its best never depends on `count`. It is None if no case goes on from what was sent."""
        sampler, bank, near = self.sampler, self.bank, self.neighbours
        prompt, facts = self.prompt.prompt, self.prompt.facts
        typed, sent = prompt.begun, prompt.sender.sent
        found = next_messages(near, sent, facts.template_of(typed)) if near else []
        references = References.of(found)

        def pool_of(candidates: list[Candidate], first: int | None = None) -> Pool:
            features = features_of(candidates, references, sampler, bank, near)
            is_whole = [not (c.draft and is_fragment(c, found, bank)) for c in candidates]
            return Pool(candidates, features._replace(fits=features.fits & is_whole), first)

        past = past_candidates(found, references, bank, facts, typed)
        if near and sent and not typed:  # the network always finds something more to say
            return pool_of(past) if past else None
        if not (past and sampler.is_plain):
            if not (near and len(near.numbers)):
                references = sampled_references(sampler, bank)
            return pool_of(credited(drafts_alone(sampler, bank, count), past), first=0)
        pool = pool_of(past)
        # Decoding takes longer than all the rest, and seldom wins.
        is_unsure = chances_of(pool.features, self.model.config.choice).max() < RELIABLE
        if not (is_unsure or sampler.has_read_a_record):
            return pool
        if not (drafts := list(filter(self._has_the_act, likeliest_draft(sampler, bank, found)))):
            return pool
        pool = pool_of(credited(drafts, past))
        is_new = is_unsure and near and near.familiarity < _UNLIKE_ANY_CASE
        return pool._replace(first=0) if is_new and pool.features.fits[0] else pool

    def suggestions(self, chat: Chat, count: int) -> Suggestions:
        """`chat` is what the prompt was read from."""
        prompt, config, origins = self.prompt.prompt, self.model.config, Origins(chat, self.sampler)
        asked, near = answers_for(self.bank, prompt, count)
        others = self._best(self.pool(count), max(1, count - len(asked) - len(near)), origins)
        first, last = ([_approved(match, origins) for match in some] for some in (asked, near))
        found: dict[str, Suggestion] = {}
        for suggestion in (*first, *others, *last):  # an approved answer may be a past reply too
            found.setdefault(suggestion.reply, suggestion)
        is_long = is_truncated(prompt.turns[-1].content, config.max_turn_words)
        listed = list(found.values())[:count] or [Suggestion("", 0.0, [], False, "written", None)]
        return Suggestions(listed, origins.cases, is_long)

    def _best(self, pool: Pool | None, count: int, origins: Origins) -> list[Suggestion]:
        prompt, fitted = self.prompt.prompt, self.model.config.choice
        if not pool or (prompt.sender.sent and not prompt.begun and not pool.features.fits.any()):
            return []
        chances = chances_of(pool.features, fitted)
        chosen = choose(pool.candidates, chances, self.bank, pool.first)[:count]
        chances[chosen[1:]] = chances_of(pool.features, fitted, are_later=True)[chosen[1:]]
        # The filler reads past replies from their start, which a typed text has already passed.
        filler = Filler(self.sampler, None if prompt.begun else self.bank.policy)
        candidates = filled([pool.candidates[n] for n in chosen], filler)
        pairs = zip(candidates, chances[chosen], strict=True)
        return [self._suggestion(candidate, chance, origins) for candidate, chance in pairs]

    def _suggestion(self, candidate: Candidate, chance: float, origins: Origins) -> Suggestion:
        words, case = origins.of_candidate(candidate), candidate.case
        is_cut = candidate.draft is not None and candidate.draft.is_cut
        reply = "".join(word.text for word in words)
        is_whole = not is_cut and any(map(str.isalnum, reply[len(self.prompt.prompt.begun) :]))
        confidence = round(float(chance) * is_whole, 3)
        its_id, act = case.dialogue.id if case else None, self._act_of(candidate)
        return Suggestion(
            reply, confidence, words, confidence >= RELIABLE, candidate.kind, its_id, act, is_cut
        )

    def _has_the_act(self, candidate: Candidate) -> bool:
        act = self.prompt.act
        return act is None or self._act_of(candidate) == self.model.config.acts[act]

    def _act_of(self, candidate: Candidate) -> str | None:
        acts, label = self.model.config.acts, candidate.case and candidate.case.reply.act
        if label in acts:
            return label
        if not (acts and hasattr(self.model, "acts_seen_in")):
            return None
        return acts[self.model.acts_seen_in([candidate.text])[0]]


def _approved(match: Match, origins: Origins) -> Suggestion:
    answer, is_asked = match.answer, match.is_asked_for
    confidence = round(min(1.0, match.similarity) * (1 if is_asked else RELIABLE / 2), 3)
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
    *,
    agent: str = "",
    now: datetime | None = None,
    follow_up: bool = False,
) -> Suggestions:
    """Offer several messages that differ. The same arguments always get the same ones.

    Args:
        chat: Messages, each with a `role` and a `content`.
        count: From 1 to 10. Fewer come back if the model finds no more that differ.
        dialog_act: The act that they should perform, for a model that follows acts.
        typed: What they should all begin with. A last message from `assistant` means the same.
        facts: What is known of the case, such as `{"order": {"eta": "Friday"}}`. A last message
            from `tool` means the same.
        agent: The name, id or address of whoever will send it. Their own wording is preferred.
        now: The time that a greeting should fit. Without it, none names a time of day.
        follow_up: Whether a last message from `assistant` has been sent, and the next is wanted.

    Example:
        >>> from transformers import AutoModel
        >>> model = AutoModel.from_pretrained("my-model")
        >>> found = suggest(model, [{"role": "user", "content": "Where is order QX-48213?"}])
        >>> [word.source for word in found.suggestions[0].words if "QX" in word.text]
        ['conversation']
    """
    if not 1 <= count <= MAX_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MAX_SUGGESTIONS} suggestions, not {count}.")
    is_begun = not (typed or follow_up)
    chat, typed = split_begun(chat, model.config) if is_begun else (chat, read_typed(typed))
    prompt = prompt_for(chat, model.config, facts, agent, now, follow_up)._replace(begun=typed)
    with generation_precision(model.device):
        return Drafting(model, prompt, dialog_act).suggestions(chat, count)


def first_replies(
    model: DialogGenerationMixin, chats: Sequence[Chat], acts: Acts, facts: GivenFacts
) -> list[str]:
    numbers = act_numbers(acts, model.config.acts, len(chats))
    names = (None if number is None else model.config.acts[number] for number in numbers)
    return [
        suggest(model, chat, 1, act, facts=its).suggestions[0].reply
        for chat, act, its in zip(chats, names, facts_for_each(facts, len(chats)), strict=True)
    ]
