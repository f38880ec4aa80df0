"""The Cross Copy Network (Ji et al., 2020). docs/ccn.md maps its equations to this code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from ..batching import IGNORED, Passages, Row, sources_of
from ..configuration import CCNConfig
from ..generation import DecoderState
from ..tokenization import PAD_ID
from .attention import NEVER, CopyAttention, Memory, Reading, copy_cues
from .base import DialogModel, DialogOutput
from .cross_copy import CrossCopy, Mixture, no_copy
from .encoder import HierarchicalEncoder
from .generator import RARER, Generator
from .ragged import LSTM, length_groups

_CUES = (2, 3)  # for the context, which lends a word or two, and for cases, which lend phrases


@dataclass
class CCNState(DecoderState):
    memories: list[Memory]  # the context and then, if the model has any, the cases
    ids: Tensor  # [B, 1, N] of all the memories' words
    cues: Tensor  # [B, 1, 3, N] at the last step
    recurrent: list[Tensor]  # [B, H] h and c of the two decoder LSTMs
    width: int  # of the extended vocabulary

    def select(self, rows: Tensor) -> Self:
        memories = [memory.select(rows) for memory in self.memories]
        recurrent = [tensor.index_select(0, rows) for tensor in self.recurrent]
        return type(self)(memories, self.ids[rows], self.cues[rows], recurrent, self.width)

    def reorder_cache(self, beams: Tensor) -> None:
        # The beams of one conversation share their memories.
        self.cues, self.recurrent = self.cues[beams], [tensor[beams] for tensor in self.recurrent]

    def keep(self, rows: Tensor, earlier: Self) -> Self:
        pairs = zip(earlier.recurrent, self.recurrent, strict=True)
        return replace(
            self,
            cues=earlier.cues.where(rows[:, None, None, None], self.cues),
            recurrent=[old.where(rows[:, None], new) for old, new in pairs],
        )


class CCNModel(DialogModel):
    """Drafts a reply by generating, copying from the conversation and copying from past cases."""

    config_class = CCNConfig
    config: CCNConfig

    def __init__(self, config: CCNConfig) -> None:
        super().__init__(config)
        size, horizontal = config.hidden_size, config.num_cases > 0
        sources = 1 + horizontal

        def attention() -> nn.ModuleList:
            return nn.ModuleList(
                CopyAttention(size, config.static_word_attention, cues) for cues in _CUES[:sources]
            )

        self.context_encoder = self.new_context_encoder()
        self.case_encoder = (
            HierarchicalEncoder(config, config.case_turns + 1, config.num_cases)
            if horizontal
            else None
        )
        self.bridge = nn.Linear(size, 4 * size)
        self.lower_lstm = LSTM(config.embedding_size, size, batch_first=True)
        self.lower_attention = attention()
        self.upper_lstm = LSTM((1 + sources) * size, size, batch_first=True)
        self.copy_attention = attention()
        self.lower_norm, self.upper_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        self.generator = Generator(
            3 * size, config.embedding_size, config.vocab_size, config.common_vocab_size
        )
        self.cross_copy = CrossCopy(size, horizontal) if config.copies_words else no_copy
        self.post_init()

    def new_context_encoder(self) -> nn.Module:
        return HierarchicalEncoder(self.config, self.config.max_turns)

    def encode(self, context: Passages, cases: Passages) -> CCNState:
        memories = [self.context_encoder(context, self.embed(context.words))]
        if self.case_encoder is not None:
            memories.append(self.case_encoder(cases, self.embed(cases.words)))
        last = memories[0].word_turn.amax((1, 2))  # [B]
        last_turn = memories[0].turns[torch.arange(len(last), device=last.device), last]
        ids = torch.cat([memory.ids for memory in memories], 1)[:, None]
        return CCNState(
            memories,
            ids,
            cues=torch.zeros(len(ids), 1, max(_CUES), ids.shape[2], device=ids.device),
            recurrent=list(self.bridge(last_turn).tanh().chunk(4, -1)),
            width=max(self.config.vocab_size, int(ids.max()) + 1),
        )

    def start(self, rows: Sequence[Row], acts: Tensor, dice: torch.Generator | None) -> CCNState:
        device = self.device
        state = self.encode(**{name: s.to(device) for name, s in sources_of(rows).items()})
        return replace(state, width=max(len(row.vocabulary) for row in rows))

    def decode(self, ids: Tensor, state: CCNState) -> tuple[Tensor, list[Reading], CCNState]:
        """s_t [B, S, H] and each source's reading after the inputs `ids` [B, S].

        No attention feeds back into the lower LSTM, so training runs all steps at once.
        """
        all_cues = copy_cues(state.ids, ids, state.cues)
        parts = all_cues.split_with_sizes([memory.ids.shape[1] for memory in state.memories], 3)
        cues = [part.narrow(2, 0, count) for part, count in zip(parts, _CUES, strict=False)]

        def read(layers: nn.ModuleList, states: Tensor) -> list[Reading]:
            return [f(states, *args) for f, *args in zip(layers, state.memories, cues, strict=True)]

        h1, c1, h2, c2 = state.recurrent
        lower, h1, c1 = self.lower_lstm.advance(self.embed(ids), h1, c1)
        lower = self.lower_norm(lower)
        found = [reading.word + reading.turn for reading in read(self.lower_attention, lower)]
        upper, h2, c2 = self.upper_lstm.advance(torch.cat([lower, *found], -1), h2, c2)
        states = lower + self.upper_norm(upper)

        state = replace(state, cues=all_cues[:, -1:], recurrent=[h1, c1, h2, c2])
        return states, read(self.copy_attention, states), state

    def decode_in_groups(
        self, ids: Tensor, wanted: Tensor, state: CCNState
    ) -> tuple[Tensor, list[Reading], Tensor]:
        """`decode` with little work on padding, for the M steps that are `wanted` [B, S].

        Returns s_t [M, H], the readings, and where those steps are in the flattened [B, S].
        """
        lengths = (ids != PAD_ID).sum(1)
        places = torch.arange(ids.numel(), device=ids.device).view_as(ids)
        states, readings, steps = [], [], []
        for rows in length_groups(lengths, min_size=12):
            group = rows, slice(int(lengths[rows[0]]))
            kept = wanted[group].flatten().nonzero()[:, 0]
            its_states, its_readings, _ = self.decode(ids[group], state.select(rows))
            states.append(its_states.flatten(0, 1).index_select(0, kept))
            readings.append([reading.at(kept) for reading in its_readings])
            steps.append(places[group].flatten()[kept])
        by_source = zip(*readings, strict=True)
        return torch.cat(states), list(map(Reading.joined, by_source)), torch.cat(steps)

    def features(self, states: Tensor, context: Reading) -> Tensor:
        """What the generator sees (Eq. 6)."""
        return self.dropout(torch.cat([context.word, context.turn, states], -1))

    def heads(self, ids: Tensor, state: CCNState) -> tuple[Tensor, Mixture, CCNState]:
        """The generator's features and the mixture, at each step of the flattened [B, S]."""
        states, readings, state = self.decode(ids, state)
        states = states.flatten(0, 1)
        readings = [Reading(*(part.flatten(0, 1) for part in reading)) for reading in readings]
        return self.features(states, readings[0]), self.cross_copy(states, readings), state

    def likeliest(self, ids: Tensor, state: CCNState) -> tuple[Tensor, CCNState]:
        """Half of the weights that a lone reply waits for are rarer words', which seldom win."""
        if len(ids) > 1 or not ids.is_cpu:
            return super().likeliest(ids, state)
        (features, mixture, state), table = self.heads(ids, state), self.embedding.weight
        rough = mixture.probs(self.generator.first_level(features, table), state.width)
        best = rough.topk(2)
        [[first, second]] = best.values.tolist()
        if first - second > rough[0, RARER].item():  # no share of that could close the gap
            return best.indices[:, :1], state
        exact = mixture.probs(self.generator.log_probs(features, table), state.width)
        return exact.max(-1, keepdim=True).indices, state

    def forward(
        self,
        input_ids: Tensor,
        context: Passages | None = None,
        cases: Passages | None = None,
        labels: Tensor | None = None,
        copy_only: Tensor | None = None,
        cache: CCNState | None = None,
        return_dict: bool = True,
    ) -> DialogOutput:
        """Score the words of replies.

        Args:
            input_ids: [B, S] the decoder's inputs, in extended ids.
            context, cases: The sources, from `batching.sources_of`. Not needed with a `cache`.
            labels: [B, S] the word after each input. With them only the loss is worked out.
            copy_only: [B, S] the labels that the generator must not learn.
            cache: The state that an earlier call returned.
        """
        if cache is None:
            if context is None or cases is None:
                raise ValueError("Pass `context` and `cases`, or call `generate` with a prompt.")
            cache = self.encode(context, cases)
        if labels is not None:
            if copy_only is None:
                copy_only = torch.zeros_like(labels, dtype=torch.bool)
            return DialogOutput(loss=self.loss(input_ids, labels, copy_only, cache))
        features, mixture, cache = self.heads(input_ids, cache)
        generated = self.generator.log_probs(features, self.embedding.weight)
        logits = mixture.probs(generated, cache.width).log().unflatten(0, input_ids.shape)
        return DialogOutput(logits=logits, cache=cache, mixture=mixture)

    def loss(self, ids: Tensor, labels: Tensor, copy_only: Tensor, state: CCNState) -> Tensor:
        """Eq. 11, with the negative log-likelihood as a mean over words."""
        states, readings, steps = self.decode_in_groups(ids, labels != IGNORED, state)
        targets = labels.flatten()[steps]
        features = self.features(states, readings[0])
        generated = self.generator.log_prob(features, self.embedding.weight, targets)
        generated = generated.masked_fill(copy_only.flatten()[steps], NEVER)
        log_prob = self.cross_copy(states, readings).log_prob(generated, targets)
        loss = -log_prob.sum() / max(1, len(log_prob))
        if self.training and self.config.l2_weight:
            loss = loss + self.config.l2_weight * sum(p.square().sum() for p in self.parameters())
        return loss
