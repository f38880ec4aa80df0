"""The model card that training writes. It holds figures only, and no text of the data."""

from huggingface_hub import EvalResult, ModelCardData

from ..dialogue.sampling import some_examples
from ..evaluation import drafts_of, report
from ..evaluation.scoring import Scores, said_in
from ..evaluation.tables import SAID
from ..evaluation.typing_saved import keys_saved
from ..modeling import DialogModel
from ..modeling.saving.folder import CARD, CURVES
from .curves import curves
from .prepare import Prepared
from .settings import TrainSettings
from .trainer import DialogTrainer

_REPLIES_SCORED = 150
_METRICS = {"bleu": "BLEU", "rouge1": "ROUGE-1", "rougeL": "ROUGE-L"}
_PRIVACY = {
    True: (
        "Privacy was **on**. Customers' names, numbers and addresses were kept out of the "
        "vocabulary and blanked in the case bank. Where a reply needs one, it shows a blank "
        "such as `[phone]`. The rest of the transcripts' wording is in `cases/`, so this is not "
        "anonymisation."
    ),
    False: (
        "Privacy was **off** (`--no-privacy`). `cases/` holds the transcripts word for word, and a "
        "reply can show one customer's details to another."
    ),
}
_OLD_WEIGHTS = (
    " **This model goes on from one that was trained before those rules**, so its vocabulary and "
    "weights can hold customers' details."
)


def card_files(data: Prepared, settings: TrainSettings, trainer: DialogTrainer) -> dict[str, bytes]:
    text = _card(data, settings, trainer, _validation_scores(trainer.model, data))
    return {CARD: text.encode(), CURVES: curves(trainer.state.log_history)}


def _offered(data: Prepared) -> str:
    if not data.config.shares_only:
        return ""
    return (
        f" Replies use only wording that at least {data.config.min_customers} customers were sent, "
        f"which is {data.bank.shared.share:.0%} of the agents' text."
    )


def _validation_scores(model: DialogModel, data: Prepared) -> Scores:
    """Without any reranker, which can take seconds for each reply."""
    config = model.config
    count = min(_REPLIES_SCORED, config.training_steps // 2 + 10)
    some = some_examples((item.example for item in data.validation), count)
    scores = report(model, drafts_of(model, some, rerank=False, choose=False))
    if config.aligns_cases:
        scores["said"] = said_in(drafts_of(model, some, rerank=False))
        scores["saved"] = keys_saved(model, some_examples(some, count // 3))
    return scores


def _for_a_team(scores: Scores) -> str:
    if "said" not in scores:
        return ""
    rows = "".join(f"| {title} | {scores['said'][name]:.0f}% |\n" for name, title in SAID.items())
    return (
        f"| Reliable suggestions | |\n|---|---|\n{rows}\n"
        f"Completions save {scores['saved']:.0f}% of the keys, on a third of those examples.\n\n"
    )


def _card(data: Prepared, settings: TrainSettings, trainer: DialogTrainer, scores: Scores) -> str:
    config, recipe, state = data.config, settings.recipe, trainer.state
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-generation",
        tags=["hf_dialog_copy", settings.kind, "conversational"],
        model_name=settings.kind,
        eval_results=[
            EvalResult(
                "text-generation",
                "private",
                "Validation dialogues",
                key,
                scores[key],
                metric_name=name,
            )
            for key, name in _METRICS.items()
        ],
    )
    own, nearest = (
        " | ".join(f"{row[key]:.1f}" for key in _METRICS) for row in (scores, scores["baseline"])
    )
    return f"""\
---
{metadata.to_yaml()}
---

# {settings.kind.upper()} reply model

Drafts the next reply in a conversation, for a person to check before it is sent. It needs the
`hf_dialog_copy` package: run `pip install .` in a clone of its repository.

```python
import hf_dialog_copy
from transformers import pipeline

pipe = pipeline("text-generation", model=".")
print(pipe("Hello", return_full_text=False)[0]["generated_text"])
```

## Scores

These are from {scores["replies"]:,} validation examples, of which \
{scores["seen_in_training"]:.0f}% also occur in training.
Validation chose the checkpoint and a few settings, so expect a little less on new conversations.

{_for_a_team(scores)}| Whole decoded replies | {" | ".join(_METRICS.values())} |
|---|---|---|---|
| This model | {own} |
| Baseline: the nearest past reply | {nearest} |
{_act_accuracy(scores)}
## Data

| | |
|---|---|
| Dialogues | {len(data.bank.dialogues):,} |
| Examples | {len(data.train):,} for training, {len(data.validation):,} for validation |
| Vocabulary | {config.vocab_size:,} words |
| Speakers, dialogue acts | {len(config.roles)} and {len(config.acts)}, listed in `config.json` |

## Training

| | |
|---|---|
| Preset | `{settings.preset}`{", going on from a trained model" if settings.start_from else ""} |
| Parameters | {trainer.model.num_parameters():,} |
| Similar cases | {config.num_cases}, found by `{data.bank.retriever.name}` |
| Peak learning rate, batch | {recipe.learning_rate:g}, \
{recipe.batch_size * trainer.args.world_size} |
| Seed | {settings.seed} |
| Steps | {state.global_step:,}, in {trainer.budget.seconds / 60:.1f} minutes |
| Validation loss | {state.best_metric:.3f} a word |

![Training and validation loss by step]({CURVES})

## Privacy

{_PRIVACY[settings.privacy]}{_offered(data)}{_OLD_WEIGHTS * data.config.may_hold_details}

## Limits

- It knows only the topics and languages of its training data, and looks nothing up.
- It can invent details that are ordinary words, such as a city or a product.
- It reads the last {config.max_turns} turns, and {config.max_turn_words} words of each. It learnt \
replies of up to {config.max_reply_words} words.
"""


def _act_accuracy(scores: Scores) -> str:
    if "acts" not in scores:
        return ""
    own, human = (scores["acts"][whose]["act_accuracy"] for whose in ("model", "human"))
    return (
        f"\nA separate classifier finds the act asked for in {own:.1f}% of its replies, and in "
        f"{human:.1f}% of the human ones.\n"
    )
