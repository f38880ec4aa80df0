"""An LSTM decoder that attends to its sources, and may copy from them. Equations are CCN's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from ..configuration.base import Seq2SeqConfig
from ..generation import DecoderState
from ..inputs import EncodedPrompt
from ..inputs.batching import IGNORE_INDEX, Passages, acts_of, cases_of, contexts_of
from ..text.tokenizer import PAD_ID
from .base import DialogModel, DialogOutput
from .copy.attention import AttentionOutput, CopyAttention, Memory, copy_cues
from .copy.gates import CrossCopy, Mixture, no_copy
from .layers.generator import TAIL_ID, Generator
from .layers.masking import LOG_ZERO, safe_log
from .layers.ragged import LSTM, length_groups

_CUES = (2, 3)  # for the context, which lends a word or two, and for cases, which lend phrases


@dataclass
class Seq2SeqState(DecoderState):
    memories: list[Memory]  # the context and then, if the model has any, the cases
    ids: Tensor  # [B, 1, N] of all the memories' words
    cues: Tensor  # [B, 1, 3, N] at the last step
    recurrent: list[Tensor]  # [B, H] h and c of the two decoder LSTMs
    width: int  # of the extended vocabulary
    # For a model that follows acts:
    expected_acts: Tensor | None = None  # [B, acts] log-probabilities
    expression: Tensor | None = None  # [B, 1, word size] to add to each of the decoder's inputs

    def select(self, rows: Tensor) -> Self:
        memories = [memory.select(rows) for memory in self.memories]
        recurrent = [tensor.index_select(0, rows) for tensor in self.recurrent]
        acts = (None if t is None else t[rows] for t in (self.expected_acts, self.expression))
        return type(self)(memories, self.ids[rows], self.cues[rows], recurrent, self.width, *acts)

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


class Seq2SeqModel(DialogModel):
    """A subclass makes its encoders, which give a `Memory` each, and then calls `add_decoder`."""

    config: Seq2SeqConfig
    context_encoder: nn.Module
    case_encoder: nn.Module  # only if the model reads cases

    def add_decoder(self) -> None:
        config = self.config
        size, horizontal = config.hidden_size, config.attends_to_cases
        sources = 1 + horizontal

        def attention() -> nn.ModuleList:
            return nn.ModuleList(
                CopyAttention(size, config.static_word_attention, cues) for cues in _CUES[:sources]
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

    def embed_context(self, context: Passages) -> Tensor:
        return self.embed(context.words)

    def steered(self, state: Seq2SeqState, last_turn: Tensor, acts: Tensor | None) -> Seq2SeqState:
        return state

    def encode(
        self, context: Passages, cases: Passages | None, acts: Tensor | None = None
    ) -> Seq2SeqState:
        memories = [self.context_encoder(context, self.embed_context(context))]
        if self.config.attends_to_cases and cases is not None:
            memories.append(self.case_encoder(cases, self.embed(cases.words)))
        last = memories[0].word_turn.amax((1, 2))  # [B]
        last_turn = memories[0].turns[torch.arange(len(last), device=last.device), last]
        ids = torch.cat([memory.ids for memory in memories], 1)[:, None]
        state = Seq2SeqState(
            memories,
            ids,
            cues=torch.zeros(len(ids), 1, max(_CUES), ids.shape[2], device=ids.device),
            recurrent=list(self.bridge(last_turn).tanh().chunk(4, -1)),
            width=max(self.config.vocab_size, int(ids.max()) + 1),
        )
        return self.steered(state, last_turn, acts)

    def initial_state(
        self, prompts: Sequence[EncodedPrompt], generator: torch.Generator | None
    ) -> Seq2SeqState:
        cases = cases_of(prompts).to(self.device) if self.config.attends_to_cases else None
        acts = acts_of(prompts).to(self.device) if self.config.acts else None
        state = self.encode(contexts_of(prompts).to(self.device), cases, acts)
        return replace(state, width=max(len(prompt.vocabulary) for prompt in prompts))

    def decode(
        self, ids: Tensor, state: Seq2SeqState
    ) -> tuple[Tensor, list[AttentionOutput], Seq2SeqState]:
        """s_t [B, S, H] and what attention found in each source, after the inputs `ids` [B, S].

        No attention feeds back into the lower LSTM, so training runs all steps at once.
        """
        all_cues = copy_cues(state.ids, ids, state.cues)
        parts = all_cues.split_with_sizes([memory.ids.shape[1] for memory in state.memories], 3)
        cues = [part.narrow(2, 0, count) for part, count in zip(parts, _CUES, strict=False)]

        def read(layers: nn.ModuleList, states: Tensor) -> list[AttentionOutput]:
            return [f(states, *args) for f, *args in zip(layers, state.memories, cues, strict=True)]

        h1, c1, h2, c2 = state.recurrent
        words = self.embed(ids) if state.expression is None else self.embed(ids) + state.expression
        lower, h1, c1 = self.lower_lstm.advance(words, h1, c1)
        lower = self.lower_norm(lower)
        found = [source.word + source.turn for source in read(self.lower_attention, lower)]
        upper, h2, c2 = self.upper_lstm.advance(torch.cat([lower, *found], -1), h2, c2)
        states = lower + self.upper_norm(upper)

        state = replace(state, cues=all_cues[:, -1:], recurrent=[h1, c1, h2, c2])
        return states, read(self.copy_attention, states), state

    def decode_in_groups(
        self, ids: Tensor, wanted: Tensor, state: Seq2SeqState
    ) -> tuple[Tensor, list[AttentionOutput], Tensor]:
        """`decode` with little work on padding, for the M steps that are `wanted` [B, S].

        Returns s_t [M, H], each source's attention, and those steps' places in the flat [B, S].
        """
        lengths = (ids != PAD_ID).sum(1)
        places = torch.arange(ids.numel(), device=ids.device).view_as(ids)
        states, attended, steps = [], [], []
        for rows in length_groups(lengths, min_size=12):
            group = rows, slice(int(lengths[rows[0]]))
            kept = wanted[group].flatten().nonzero()[:, 0]
            its_states, its_attended, _ = self.decode(ids[group], state.select(rows))
            states.append(its_states.flatten(0, 1).index_select(0, kept))
            attended.append([source.at(kept) for source in its_attended])
            steps.append(places[group].flatten()[kept])
        by_source = zip(*attended, strict=True)
        return torch.cat(states), list(map(AttentionOutput.joined, by_source)), torch.cat(steps)

    def features(self, states: Tensor, context: AttentionOutput) -> Tensor:
        """What the generator sees (Eq. 6)."""
        return self.dropout(torch.cat([context.word, context.turn, states], -1))

    def heads(self, ids: Tensor, state: Seq2SeqState) -> tuple[Tensor, Mixture, Seq2SeqState]:
        """The generator's features and the mixture, at each step of the flattened [B, S]."""
        states, attended, state = self.decode(ids, state)
        states = states.flatten(0, 1)
        attended = [
            AttentionOutput(*(part.flatten(0, 1) for part in source)) for source in attended
        ]
        return self.features(states, attended[0]), self.cross_copy(states, attended), state

    def step(self, ids: Tensor, state: Seq2SeqState) -> tuple[Tensor, Seq2SeqState]:
        features, mixture, state = self.heads(ids, state)
        probs = mixture.probs(
            self.generator.log_probs(features, self.embedding.weight), state.width
        )
        return safe_log(probs).unflatten(0, ids.shape), state

    def decoder_states(
        self, prompts: Sequence[EncodedPrompt], ids: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        state = Seq2SeqModel.initial_state(self, prompts, None)
        return self.decode(ids, state)[0], state.expected_acts

    def greedy_step(self, ids: Tensor, state: Seq2SeqState) -> tuple[Tensor, Seq2SeqState]:
        """Skips the rare words unless one of them could win.

        For a single reply on a CPU, reading weights takes most of the time, and the rare words'
        vectors are half of them.
        """
        if len(ids) > 1 or not ids.is_cpu:
            return super().greedy_step(ids, state)
        (features, mixture, state), table = self.heads(ids, state), self.embedding.weight
        rough = mixture.probs(self.generator.first_level(features, table), state.width)
        best = rough.topk(2)
        [[first, second]] = best.values.tolist()
        # All the rare words together are too unlikely to close the gap.
        if first - second > rough[0, TAIL_ID].item():
            return best.indices[:, :1], state
        exact = mixture.probs(self.generator.log_probs(features, table), state.width)
        return exact.max(-1, keepdim=True).indices, state

    def source_shares(self, ids: Tensor, state: Seq2SeqState) -> tuple[Tensor, list[list[int]]]:
        if not self.config.copies_words:
            return super().source_shares(ids, state)
        (features, mixture, _), words = self.heads(ids[:, :-1], state), ids[0, 1:]
        generated = self.generator.log_prob(features, self.embedding.weight, words)
        attention = mixture.attention_on(words)
        shares = mixture.log_parts(generated, attention).softmax(-1)
        return shares, [source.argmax(-1).tolist() for source in attention]

    def training_loss(
        self,
        ids: Tensor,
        labels: Tensor,
        context: Passages,
        cases: Passages | None = None,
        copy_only: Tensor | None = None,
    ) -> DialogOutput:
        """Eq. 11, with the negative log-likelihood as a mean over words.

        Args:
            copy_only: [B, S] the labels that the generator must not learn.
        """
        state = self.encode(context, cases)
        return DialogOutput(loss=self.word_loss(ids, labels, state, copy_only))

    def word_loss(
        self, ids: Tensor, labels: Tensor, state: Seq2SeqState, copy_only: Tensor | None
    ) -> Tensor:
        states, attended, steps = self.decode_in_groups(ids, labels != IGNORE_INDEX, state)
        targets = labels.flatten()[steps]
        features = self.features(states, attended[0])
        generated = self.generator.log_prob(features, self.embedding.weight, targets)
        if copy_only is not None:
            generated = generated.masked_fill(copy_only.flatten()[steps], LOG_ZERO)
        log_prob = self.cross_copy(states, attended).log_prob(generated, targets)
        loss = -log_prob.sum() / max(1, len(log_prob))
        if self.training and self.config.l2_weight:
            loss = loss + self.config.l2_weight * sum(p.square().sum() for p in self.parameters())
        return loss
