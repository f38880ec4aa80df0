"""The Cross Copy Network (Ji et al., 2020). docs/ccn.md maps its equations to this code."""

from ...configuration import CCNConfig
from ..seq2seq import Seq2SeqModel
from .encoder import HierarchicalEncoder


class CCNModel(Seq2SeqModel):
    """Drafts a reply by generating, copying from the conversation and copying from past cases.

    It has one hierarchical encoder for each source. `Seq2SeqModel` is the decoder that reads them.
    """

    config_class = CCNConfig

    def __init__(self, config: CCNConfig) -> None:
        super().__init__(config)
        self.context_encoder = HierarchicalEncoder(config, config.max_turns)
        if config.num_cases:
            self.case_encoder = HierarchicalEncoder(config, config.case_turns + 1, config.num_cases)
        self.add_decoder()
