from .base import Seq2SeqConfig


class CCNConfig(Seq2SeqConfig):
    """Sizes of a Cross Copy Network. The defaults are those of the `small` preset's network.

    Args:
        num_hidden_layers: Transformer blocks over the turns (N in Eq. 5).
        num_attention_heads: Heads in each of those blocks.
    """

    model_type = "ccn"

    num_hidden_layers: int = 1
    num_attention_heads: int = 4
