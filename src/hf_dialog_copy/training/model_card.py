from huggingface_hub import ModelCardData
from transformers import TrainerState

from .prepare import Prepared
from .settings import TrainSettings

_PRIVACY = {
    True: (
        "Privacy was **on**. Words and details found in only a few conversations were kept out of "
        "the vocabulary and blanked in the case bank. Where a reply needs one, it shows a blank "
        "such as `[phone]`. The rest of the transcripts' wording is in `cases/`."
    ),
    False: (
        "Privacy was **off** (`--no-privacy`). `cases/` holds the transcripts word for word, and a "
        "reply can show one customer's details to another."
    ),
}


def model_card(data: Prepared, settings: TrainSettings, state: TrainerState) -> str:
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-generation",
        tags=["hf_dialog_copy", settings.kind, "conversational"],
    )
    return f"""\
---
{metadata.to_yaml()}
---

# {settings.kind.upper()} reply model

Drafts the next reply in a conversation, for a person to check before it is sent.

```python
import hf_dialog_copy
from transformers import pipeline

pipe = pipeline("text-generation", model=".")  # this folder, or its Hub id
print(pipe("Hello", return_full_text=False)[0]["generated_text"])
```

## Privacy

{_PRIVACY[settings.privacy]}

## Training

| | |
|---|---|
| Dialogues | {len(data.bank.dialogues):,} |
| Examples | {len(data.train):,} for training, {len(data.validation):,} for validation |
| Preset | `{settings.preset}`, with {data.config.num_cases} similar cases |
| Dialogue acts | {len(data.config.acts)}, listed in `config.json` |
| Seed | {settings.seed} |
| Steps | {state.global_step:,} |
| Validation loss | {state.best_metric:.3f} a word |
"""
