from .base import Seq2SeqConfig

RECORD_FEATURES = 4096  # rows that the words of records are hashed into


class CCNConfig(Seq2SeqConfig):
    """Sizes of a Cross Copy Network. The defaults are those of the `small` preset's network.

    Args:
        num_hidden_layers: Transformer blocks over the turns (N in Eq. 5).
        num_attention_heads: Heads in each of those blocks.
        use_acts: Learn to follow dialogue acts, if the replies have them. `acts` then lists them.
        use_records: Learn to read records, if the data has any. `reads_records` then says so.
        act_epsilon, num_filters: As in HRG.
    """

    model_type = "ccn"

    num_hidden_layers: int = 1
    num_attention_heads: int = 4
    use_acts: bool = False
    use_records: bool = False
    act_epsilon: float = 0.02
    num_filters: int = 32
