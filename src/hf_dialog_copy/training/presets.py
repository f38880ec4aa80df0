from dataclasses import dataclass, field, fields, replace
from typing import Any

from ..modeling import MODELS


@dataclass(frozen=True)
class Preset:
    learning_rate: float
    batch_size: int
    max_vocabulary: int
    max_epochs: int
    weight_decay: float = 0.0
    max_grad_norm: float = 1.0
    epochs_before_dropout: int = 0  # until examples repeat, dropout only slows learning
    stops_early: bool = False
    muon: bool = False
    word2vec: bool = False
    reranker: bool = False
    config: dict[str, Any] = field(default_factory=dict)

    def aligned(self) -> "Preset":
        """For drafting real replies, with aligned copy. Cases then hold what more epochs would."""
        sizes = {"num_cases": 32, "case_turns": 2, "max_reply_words": 256, "max_turn_words": 256}
        return replace(
            self,
            max_epochs=8,
            stops_early=True,
            config=self.config
            | sizes
            | {"aligned_copy": True, "use_acts": True, "use_records": True},
        )

    def continuing(self) -> "Preset":
        """For going on from a trained model, where one epoch already repeats the new examples."""
        return replace(
            self,
            learning_rate=0.1 * self.learning_rate,
            max_epochs=1,
            stops_early=False,
            reranker=False,
        )


PRESETS = {
    ("ccn", "small"): Preset(
        learning_rate=5e-3,
        batch_size=64,
        max_vocabulary=8000,
        max_epochs=12,
        weight_decay=0.1,
        epochs_before_dropout=2,
        muon=True,
    ),
    ("ccn", "paper"): Preset(
        learning_rate=5e-4,
        batch_size=64,
        max_vocabulary=50_000,
        max_epochs=30,
        word2vec=True,
        reranker=True,
        config={
            "embedding_size": 300,
            "common_vocab_size": 2**31,  # one level
            "role_size": 100,
            "hidden_size": 300,
            "num_hidden_layers": 4,
            "num_attention_heads": 8,
            "l2_weight": 1e-6,
            "max_turns": 20,
            "case_turns": 20,
            "max_reply_words": 40,
        },
    ),
    ("hrg", "small"): Preset(
        learning_rate=5e-3,
        batch_size=128,
        max_vocabulary=8000,
        max_epochs=12,
        weight_decay=0.1,
        epochs_before_dropout=2,
        muon=True,
        config={"use_bag_of_words": True},
    ),
    ("hrg", "paper"): Preset(
        learning_rate=1e-3,
        batch_size=30,
        max_vocabulary=50_000,
        max_epochs=30,
        max_grad_norm=50,
        config={
            "embedding_size": 300,
            "common_vocab_size": 2**31,  # one level
            "hidden_size": 500,
            "num_hidden_layers": 2,
            "latent_size": 300,
            "num_filters": 100,
            "kl_annealing_steps": 10_000,
            "free_nats": 0.0,
        },
    ),
}


def _add_baseline(name: str, like: str, learning_rate: float, **paper_config: Any) -> None:
    """Copy the presets of the model `like`, with another rate and only the sizes that apply."""
    own = {its_field.name for its_field in fields(MODELS[name].config_class)}
    paper = PRESETS[like, "paper"]
    sizes = {key: value for key, value in paper.config.items() if key in own}
    PRESETS[name, "small"] = replace(PRESETS[like, "small"], learning_rate=learning_rate, config={})
    PRESETS[name, "paper"] = replace(paper, reranker=False, config=sizes | paper_config)


# docs/papers.md says how the rates were chosen.
_add_baseline("lstm", "ccn", 5e-3, max_context_words=512)
_add_baseline("s2s-attention", "ccn", 5e-3, max_context_words=512)
_add_baseline("pgn", "ccn", 5e-3, max_context_words=512)
_add_baseline("bytenet", "ccn", 1e-2, max_context_words=512, num_hidden_layers=12)
_add_baseline("convs2s", "ccn", 1e-2, max_context_words=512)
_add_baseline("transformer", "ccn", 5e-3, max_context_words=512, num_attention_heads=6)
_add_baseline("hae", "hrg", 5e-3)
_add_baseline("kgcvae", "hrg", 1e-2)
