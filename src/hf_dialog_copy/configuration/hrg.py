"""Configs of the models that follow dialogue acts: HRG, and the baselines of its paper."""

from typing import Any, ClassVar

from ..utils.errors import InputError
from .base import DialogConfig

ACT_EMBEDDINGS = ("random", "skip-gram", "classifier")


class HREDConfig(DialogConfig):
    """What those models share. The defaults are the `small` preset.

    Args:
        hidden_size: Width of every GRU.
        num_hidden_layers: Layers in every GRU.
        latent_size: Width of z, of the expression e and of an act's embedding. In HRG it must
            exceed the number of acts.
        num_filters: Filters of each width in the text CNN.
    """

    copies_words: ClassVar[bool] = False
    reads_cases: ClassVar[bool] = False
    follows_acts: ClassVar[bool] = True

    acts: list[str] | tuple[str, ...] = ("inform", "question", "directive", "commissive")
    num_cases: int = 0
    max_turns: int = 10
    hidden_size: int = 256
    num_hidden_layers: int = 1
    latent_size: int = 64
    num_filters: int = 64


class LatentConfig(HREDConfig):
    """One of them with a latent variable.

    Args:
        kl_annealing_steps: Steps over which the weight of z's KL term rises from 0 to 1.
        free_nats: KL of z, for the average reply, below which training does not push it.
    """

    has_latent: ClassVar[bool] = True

    kl_annealing_steps: int = 300
    free_nats: float = 4.0


class HRGConfig(LatentConfig):
    """Sizes of a Hierarchical Response Generation model.

    Args:
        use_expression_attention: Without it the decoder reads the whole of e at every step.
        use_bag_of_words: Add kgCVAE's loss on the reply's words, which keeps z in use.
        act_epsilon: Epsilon in Eq. 14. The smaller it is, the more certain the act classifier.
    """

    model_type = "hrg"

    use_expression_attention: bool = True
    use_bag_of_words: bool = False
    act_epsilon: float = 0.02


class KgCVAEConfig(LatentConfig):
    model_type = "kgcvae"


class HAEConfig(HREDConfig):
    """HRED with an embedding for each act.

    Args:
        act_embedding: How training starts them: one of `ACT_EMBEDDINGS`.
    """

    model_type = "hae"

    act_embedding: str = "random"

    def __post_init__(self, **kwargs: Any) -> None:
        if self.act_embedding not in ACT_EMBEDDINGS:
            raise InputError(f"act_embedding must be one of: {', '.join(ACT_EMBEDDINGS)}.")
        super().__post_init__(**kwargs)
