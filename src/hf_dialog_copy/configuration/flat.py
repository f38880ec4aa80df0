"""Configs of the CCN paper's baselines, which read a conversation as one run of words."""

from typing import ClassVar

from .base import DialogConfig
from .ccn import CCNConfig

_CONTEXT_WORDS = 128


class PGNConfig(CCNConfig):
    """CCN's decoder and vertical copy, on one Bi-LSTM. Transformer settings do not apply."""

    model_type = "pgn"
    reads_cases: ClassVar[bool] = False
    attends: ClassVar[bool] = True

    num_cases: int = 0
    max_context_words: int | None = _CONTEXT_WORDS


class S2SAttentionConfig(PGNConfig):
    model_type = "s2s-attention"
    copies_words: ClassVar[bool] = False


class LSTMConfig(S2SAttentionConfig):
    model_type = "lstm"
    attends: ClassVar[bool] = False


class StackConfig(DialogConfig):
    """An encoder and a decoder of `num_hidden_layers` each, as wide as the word vectors."""

    copies_words: ClassVar[bool] = False
    reads_cases: ClassVar[bool] = False

    num_cases: int = 0
    max_context_words: int | None = _CONTEXT_WORDS
    num_hidden_layers: int = 2


class TransformerConfig(StackConfig):
    model_type = "transformer"

    num_attention_heads: int = 4


class ConvS2SConfig(StackConfig):
    model_type = "convs2s"

    num_hidden_layers: int = 3


class ByteNetConfig(StackConfig):
    model_type = "bytenet"

    num_hidden_layers: int = 6
