from torch import Tensor, nn


class ActEmbedding(nn.Embedding):
    """Its vectors come out at the scale of a word's."""

    def forward(self, acts: Tensor) -> Tensor:
        return super().forward(acts) * self.embedding_dim**0.5
