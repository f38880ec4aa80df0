from .base import DialogConfig


class CCNConfig(DialogConfig):
    """Sizes of a Cross Copy Network. The defaults are the `small` preset.

    Args:
        role_size: Width of a role's vector.
        hidden_size: Width of every state. Each direction of a Bi-LSTM has half.
        num_hidden_layers: Transformer blocks over the turns (N in Eq. 5).
        num_attention_heads: Heads in each of those blocks.
        l2_weight: Lambda in Eq. 11.
        static_word_attention: Copy by the word attention of Eq. 2 as printed, which is the same
            at every decoding step.
    """

    model_type = "ccn"

    role_size: int = 16
    hidden_size: int = 128
    num_hidden_layers: int = 1
    num_attention_heads: int = 4
    l2_weight: float = 0.0
    static_word_attention: bool = False
