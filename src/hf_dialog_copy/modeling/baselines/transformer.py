"""The Transformer (Vaswani et al., 2017), as BART's encoder and decoder."""

from torch import Tensor
from transformers import BartConfig
from transformers.models.bart.modeling_bart import BartDecoder, BartEncoder

from ...configuration.flat import TransformerConfig
from .stack import StackModel


class TransformerModel(StackModel):
    config_class = TransformerConfig

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        size, layers = config.embedding_size, config.num_hidden_layers
        heads = config.num_attention_heads
        bart = BartConfig(
            d_model=size,
            encoder_layers=layers,
            decoder_layers=layers,
            encoder_attention_heads=heads,
            decoder_attention_heads=heads,
            encoder_ffn_dim=2 * size,
            decoder_ffn_dim=2 * size,
            max_position_embeddings=self.max_positions,
            dropout=0.0,  # as in the other models, it falls on the words and the output
            init_std=0.5 * size**-0.5,
            vocab_size=3,
        )
        self.encoder, self.decoder = BartEncoder(bart), BartDecoder(bart)
        del self.encoder.embed_tokens, self.decoder.embed_tokens
        self.post_init()

    def encode_words(self, words: Tensor, present: Tensor) -> Tensor:
        return self.encoder(inputs_embeds=_scaled(words), attention_mask=present)[0]

    def decode_words(self, words: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        return self.decoder(
            inputs_embeds=_scaled(words),
            encoder_hidden_states=memory,
            encoder_attention_mask=present,
            use_cache=False,
        )[0]


def _scaled(words: Tensor) -> Tensor:
    """To the size of BART's position vectors, which would otherwise be drowned."""
    return words * words.shape[-1] ** -0.5
