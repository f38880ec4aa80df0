"""Configs of the CCN paper's baselines, which read a conversation as one run of words."""

from typing import ClassVar

from .base import DialogConfig, Seq2SeqConfig

_CONTEXT_WORDS = 128


class LSTMConfig(Seq2SeqConfig):
    """A Bi-LSTM over the conversation, of which the decoder reads only the last states."""

    model_type = "lstm"
    copies_words: ClassVar[bool] = False
    reads_cases: ClassVar[bool] = False
    attends: ClassVar[bool] = False

    num_cases: int = 0
    max_context_words: int | None = _CONTEXT_WORDS


class S2SAttentionConfig(LSTMConfig):
    model_type = "s2s-attention"
    attends: ClassVar[bool] = True


class PGNConfig(S2SAttentionConfig):
    model_type = "pgn"
    copies_words: ClassVar[bool] = True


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
