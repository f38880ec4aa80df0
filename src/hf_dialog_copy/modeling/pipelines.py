"""Two repairs to the stock text-generation pipeline. Other models' pipelines stay as they are."""

from functools import wraps
from typing import Any

from transformers import TextGenerationPipeline

from .base import DialogModel

_stock_init, _stock_push = TextGenerationPipeline.__init__, TextGenerationPipeline.push_to_hub


@wraps(_stock_init)
def _init(pipe: Any, *args: Any, **kwargs: Any) -> None:
    """`pipeline` loads a tokenizer after the model, so a save in between gives it another's."""
    _stock_init(pipe, *args, **kwargs)
    model, tokenizer = pipe.model, pipe.tokenizer
    if isinstance(model, DialogModel) and tokenizer and tokenizer.get_vocab() != model.vocabulary:
        pipe.tokenizer = model.tokenizer


@wraps(_stock_push)
def _push_to_hub(pipe: TextGenerationPipeline, *args: Any, **kwargs: Any) -> Any:
    """The stock method creates a public repository before it calls anything of the model's."""
    if isinstance(pipe.model, DialogModel):
        return pipe.model.push_to_hub(*args, **kwargs)
    return _stock_push(pipe, *args, **kwargs)


def repair_pipeline() -> None:
    TextGenerationPipeline.__init__ = _init  # type: ignore[method-assign, assignment]
    TextGenerationPipeline.push_to_hub = _push_to_hub  # type: ignore[method-assign, assignment]
