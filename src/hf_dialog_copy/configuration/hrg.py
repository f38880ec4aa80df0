from typing import ClassVar

from .base import DialogConfig


class HRGConfig(DialogConfig):
    """Sizes of a Hierarchical Response Generation model. The defaults are the `small` preset.

    Args:
        hidden_size: Width of every GRU.
        num_hidden_layers: Layers in every GRU.
        latent_size: Width of z and of the expression e. It must exceed the number of acts.
        num_filters: Filters of each width in the text CNN.
        use_expression_attention: Without it the decoder reads the whole of e at every step.
        kl_annealing_steps: Steps over which the weight of z's KL term rises from 0 to 1.
        free_nats: KL of z, for the average reply, below which training does not push it.
        act_epsilon: Epsilon in Eq. 14. The smaller it is, the more certain the act classifier.
    """

    model_type = "hrg"
    copies_words: ClassVar[bool] = False
    follows_acts: ClassVar[bool] = True
    has_latent: ClassVar[bool] = True

    acts: list[str] | tuple[str, ...] = ("inform", "question", "directive", "commissive")
    num_cases: int = 0
    max_turns: int = 10
    hidden_size: int = 256
    num_hidden_layers: int = 1
    latent_size: int = 64
    num_filters: int = 64
    use_expression_attention: bool = True
    kl_annealing_steps: int = 300
    free_nats: float = 4.0
    act_epsilon: float = 0.02
