"""The Cross Copy Network (Ji et al., 2020). docs/ccn.md maps its equations to this code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Generator, Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...configuration import CCNConfig
from ...configuration.ccn import RECORD_FEATURES
from ...generation import DecoderState
from ...inputs import EncodedPrompt, Prompt, encode_prompt
from ...inputs.batching import Passages, padded
from ...inputs.encoding import CaseTurns
from ...inputs.records import FEATURES_A_FIELD
from ...retrieval.ranking import Neighbours
from ...text.tokenizer import SAYS_ID
from ...utils.lru import LRUCache
from ..copy.aligned import AlignedCopy, Alignment, CaseMemory, SuffixCopy
from ..layers.masking import safe_log
from ..layers.ragged import length_groups
from ..seq2seq import Seq2SeqState
from .encoder import HierarchicalEncoder
from .steered import SteeredModel

_KEYS_KEPT = 250_000  # words
_CASES_AT_ONCE = 64
_BOOST_IF_ADDED, _BOOST_IF_UPDATE = 1.5, 30.0


@dataclass
class AlignedState(DecoderState):
    network: Seq2SeqState
    cases: CaseMemory
    suffixes: Tensor  # [B, N] at the last step

    def without_aligned_copy(self) -> Seq2SeqState:
        return self.network

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.network.select(rows), self.cases.select(rows), self.suffixes[rows])

    def reorder_cache(self, beams: Tensor) -> None:
        self.network.reorder_cache(beams)
        self.suffixes = self.suffixes[beams]

    def keep(self, rows: Tensor, earlier: Self) -> Self:
        suffixes = earlier.suffixes.where(rows[:, None], self.suffixes)
        return type(self)(self.network.keep(rows, earlier.network), self.cases, suffixes)


class CCNModel(SteeredModel):
    """Drafts a reply by generating, copying from the conversation and copying from past cases.

    `Seq2SeqModel` is its decoder. In the paper the cases have an encoder of their own, which that
    decoder attends to. With `config.aligned_copy`, the decoder reads each case itself.
    """

    config_class = CCNConfig

    def __init__(self, config: CCNConfig) -> None:
        super().__init__(config)
        self.context_encoder = HierarchicalEncoder(config, config.max_turns)
        if config.attends_to_cases:
            self.case_encoder = HierarchicalEncoder(config, config.case_turns + 1, config.num_cases)
        if config.aligns_cases:
            self.aligned_copy, self.suffix_copy = AlignedCopy(config.hidden_size), SuffixCopy()
        if config.reads_records:
            self.record_features = nn.Embedding(RECORD_FEATURES, config.embedding_size)
        self._case_states: LRUCache[CaseTurns, Tensor] = LRUCache(_KEYS_KEPT, len)
        self.add_decoder()

    def embed_context(self, context: Passages) -> Tensor:
        """A record's field is its placeholder's vector, plus those of its name and value."""
        words = super().embed_context(context)
        if not self.config.reads_records:
            return words
        vectors = self.record_features(context.features) * (context.features > 0)[..., None]
        scale = (3 * self.config.embedding_size / FEATURES_A_FIELD) ** 0.5
        return words.index_add(0, context.fields, self.dropout(vectors.sum(1) * scale))

    def forget(self) -> None:
        super().forget()
        self._case_states.clear()

    def initial_state(  # type: ignore[override]
        self, prompts: Sequence[EncodedPrompt], generator: Generator | None
    ) -> DecoderState:
        network = super().initial_state(prompts, generator)
        if not self.config.aligns_cases:
            return network
        cases = self._memory(prompts)
        return AlignedState(network, cases, cases.first_suffixes())

    def _memory(self, prompts: Sequence[EncodedPrompt]) -> CaseMemory:
        every = [case for prompt in prompts for case in prompt.case_turns]
        states = dict(zip(every, self._case_states.get_all(every, self.read_cases), strict=True))
        nothing, ids, keys, log_weights = torch.zeros(1, self.config.hidden_size), [], [], []
        for prompt in prompts:
            replies = [reply.ids for [reply] in prompt.cases]
            ids.append([word for reply in replies for word in reply])
            keys.append(torch.cat([states[case] for case in prompt.case_turns] or [nothing]))
            lengths = torch.tensor([len(reply) for reply in replies] or [1])
            log_weights.append(
                torch.tensor(prompt.case_weights or [1.0]).log().repeat_interleave(lengths)
            )
        return CaseMemory.of(
            padded(ids).to(self.device),
            self.aligned_copy.as_keys(pad_sequence(keys, batch_first=True).to(self.device)),
            pad_sequence(log_weights, batch_first=True).clamp(min=-30).to(self.device),
            torch.tensor([_boost(prompt.neighbours) for prompt in prompts], device=self.device),
        )

    @torch.no_grad()
    def read_cases(self, cases: Sequence[CaseTurns]) -> list[Tensor]:
        """For each case, s_t [words + 1, H] as the decoder reads its reply in its own context."""
        prompts = [
            encode_prompt(
                Prompt([*case[:-1]] or [case[0]._replace(content="")]),
                [case],
                self.vocabulary,
                self.config,
            )
            for case in cases
        ]
        inputs = [[SAYS_ID, *prompt.cases[0][0].ids[:-1]] for prompt in prompts]
        read: dict[int, Tensor] = {}
        for group in length_groups(torch.tensor(list(map(len, inputs))), min_size=14):
            for rows in map(Tensor.tolist, group.split(_CASES_AT_ONCE)):
                ids = padded([inputs[row] for row in rows]).to(self.device)
                states = self.decoder_states([prompts[row] for row in rows], ids)[0].float().cpu()
                read |= {
                    row: its[: len(inputs[row])].clone()
                    for row, its in zip(rows, states, strict=True)
                }
        return [read[row] for row in range(len(cases))]

    def align(self, ids: Tensor, state: Any) -> tuple[Alignment, AlignedState]:
        """What the network expects after each of `ids` [B, S], and how each case's word fits."""
        features, mixture, network = self.heads(ids, state.network)
        generated = self.generator.log_probs(features, self.embedding.weight)
        own = mixture.probs(generated, network.width).unflatten(0, ids.shape)
        states = features[:, -self.config.hidden_size :].unflatten(0, ids.shape)
        cases = state.cases
        cosines = cases.cosines(self.aligned_copy.as_keys(states))
        suffixes = cases.suffixes(ids, state.suffixes)
        alignment = Alignment(
            cosines, suffixes, cases.log_weights, cases.boost, cases.ids[:, None], own
        )
        return alignment, AlignedState(network, cases, suffixes[:, -1])

    def step(self, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
        if not isinstance(state, AlignedState):
            return super().step(ids, state)
        alignment, state = self.align(ids, state)
        return safe_log(self.aligned_copy(*alignment).mixed_with(alignment.own)), state

    def greedy_step(self, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
        if not isinstance(state, AlignedState):
            return super().greedy_step(ids, state)
        alignment, state = self.align(ids, state)
        return self.aligned_copy(*alignment).mixed_with(alignment.own).max(-1).indices, state

    def with_suffixes(
        self, probs: Tensor, ids: Tensor, suffixes: Tensor, log_weights: Tensor
    ) -> Tensor:
        """`probs` [B, S, V], mixed with the words `ids` [B, S, N] that follow in the whole bank."""
        return self.suffix_copy(*Alignment.by_suffix(ids, suffixes, log_weights, probs)).mixed_with(
            probs
        )

    def source_shares(self, ids: Tensor, state: Any) -> tuple[Tensor, list[list[int]]]:
        if not isinstance(state, AlignedState):
            return super().source_shares(ids, state)
        shares, positions = super().source_shares(ids, state.network)
        alignment, words = self.align(ids[:, :-1], state)[0], ids[:, 1:, None]
        copied = self.aligned_copy(*alignment)
        total = copied.mixed_with(alignment.own).gather(2, words).clamp(min=1e-30)
        from_cases = (copied.beta * copied.probs.gather(2, words) / total)[0].clamp(max=1)
        attention = copied.attention.masked_fill(state.cases.ids[:, None] != words, -1)
        shares = torch.cat([shares * (1 - from_cases), from_cases], -1)
        return shares, [*positions, attention[0].argmax(-1).tolist()]


def _boost(neighbours: Neighbours | None) -> float:
    """The network backs the cases that it was trained on, and is sure that new ones are wrong."""
    if not neighbours:
        return 0.0
    return _BOOST_IF_UPDATE if neighbours.is_update else _BOOST_IF_ADDED * neighbours.added_share
