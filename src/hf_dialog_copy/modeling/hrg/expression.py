"""Expression reconstruction (HRG section 3.1): how a reply is worded, as its act and a latent z."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, one_hot, pad

_FILTER_WIDTHS = (1, 3, 5)
_LOG_VARIANCE_LIMIT = 20.0  # keeps every exponential in the KL finite


class TextCNN(nn.Module):
    """e = CNN(y), Eq. 3."""

    def __init__(self, word_size: int, filters: int, output_size: int) -> None:
        super().__init__()
        self.filters = nn.ModuleList(
            nn.Conv1d(word_size, filters, width, padding="same") for width in _FILTER_WIDTHS
        )
        pooled = filters * len(_FILTER_WIDTHS)
        self.output = nn.Sequential(nn.LayerNorm(pooled), nn.Linear(pooled, output_size))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        """[B, S, word_size] and which are not padding [B, S] -> [B, output_size]."""
        words = words * present[..., None]
        found = torch.cat([_convolved(words, layer) for layer in self.filters], -1).relu()
        return self.output((found * present[..., None]).max(1).values)


def _convolved(words: Tensor, layer: Any) -> Tensor:
    """As a matrix product, since convolution kernels are planned anew for each shape of batch."""
    [width] = layer.kernel_size
    windows = pad(words, (0, 0, width // 2, width // 2)).unfold(1, width, 1)
    return linear(windows.flatten(2), layer.weight.flatten(1), layer.bias)


class ActClassifier(nn.Linear):
    """a = W_f e + b_f (Eq. 4), and its inverse on the same weights."""

    def inverse(self, logits: Tensor, z: Tensor, frozen: bool = False) -> Tensor:
        """Eq. 6 as e = z + W_f^+ (a - b_f - W_f z), where W_f^+ = W_f^T (W_f W_f^T)^-1.

        Args:
            frozen: Pass no gradient to W_f. A decoder that trains on the classifier's own logits
                would shrink it, to read the reply from their smallest differences.
        """
        with torch.autocast(z.device.type, enabled=False):
            weight, bias = ((p.detach() if frozen else p).float() for p in (self.weight, self.bias))
            z = z.float()
            missing = logits - bias - z @ weight.T  # [B, acts]
            return z + missing @ torch.linalg.solve_ex(weight @ weight.T, weight).result


def act_logits(acts: Tensor, count: int, epsilon: float) -> Tensor:
    """log(p(a) + epsilon) [B, count]: what Eq. 14 draws a to, for a reply that is surely `acts`."""
    return (one_hot(acts, count) + epsilon).log()


def act_divergence(logits: Tensor, log_p: Tensor) -> Tensor:
    """Eq. 14 [B]."""
    log_q = logits.float().log_softmax(-1)
    return (log_q.exp() * (log_q - log_p)).sum(-1)


class Gaussian(NamedTuple):
    mean: Tensor  # [B, Z]
    log_variance: Tensor

    def at(self, noise: Tensor) -> Tensor:
        """The sample that standard normal `noise` stands for."""
        return self.mean + noise * (0.5 * self.log_variance).exp()

    def divergence(self, other: "Gaussian") -> Tensor:
        """KL(self || other) [B]."""
        log_ratio = self.log_variance - other.log_variance
        distance = (self.mean - other.mean).square() * (-other.log_variance).exp()
        return 0.5 * (log_ratio.exp() + distance - 1 - log_ratio).sum(-1)


class GaussianNetwork(nn.Module):
    """Eq. 13. The recognition network and the prior network are one each."""

    def __init__(self, input_size: int, latent_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, 2 * latent_size)

    def forward(self, inputs: Tensor) -> Gaussian:
        mean, log_variance = self.linear(inputs).float().chunk(2, -1)
        return Gaussian(mean, log_variance.clamp(-_LOG_VARIANCE_LIMIT, _LOG_VARIANCE_LIMIT))
