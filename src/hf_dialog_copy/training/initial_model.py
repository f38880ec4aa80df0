"""A new model, with any word vectors that it starts from."""

import numpy as np
import torch
from transformers import set_seed

from ..modeling import MODELS, DialogModel
from ..text import bare_words
from ..text.vectors import Vectors, read_vectors
from ..utils.errors import failure_named
from ..utils.extras import require
from ..utils.progress import logger
from .examples import collator_for
from .prepare import Prepared
from .settings import TrainSettings


def new_model(prepared: Prepared, settings: TrainSettings) -> DialogModel:
    if vectors := initial_vectors(prepared, settings):
        prepared.config.embedding_size = size = len(next(iter(vectors.values())))
        logger.info(f"  {len(vectors):,} words start from given vectors of {size} numbers")
    set_seed(settings.seed)
    with failure_named("make a model of these sizes"):
        model = MODELS[settings.kind](prepared.config).attach(prepared.tokenizer, prepared.bank)
        if settings.config:  # some of a user's sizes clash only once the model runs
            model(**collator_for(model.vocabulary, model.config)(prepared.train[:1]))
    if vectors:
        _set_vectors(vectors, model)
    model.init_from_cases()
    return model


def initial_vectors(data: Prepared, settings: TrainSettings) -> Vectors:
    """Read the user's vectors, or learn them by word2vec if the preset asks for that."""
    if settings.word_vectors:
        words = {word.strip() for word in data.tokenizer.get_vocab()}
        return read_vectors(settings.word_vectors, words)
    if not settings.recipe.word2vec:
        return {}
    turns = (turn for dialogue in data.bank.dialogues for turn in dialogue.turns)  # blanked
    learnt = (
        require("gensim.models", "paper")
        .Word2Vec(
            [bare_words(turn.content) for turn in turns],
            vector_size=data.config.embedding_size,
            min_count=1,
            seed=settings.seed,
            workers=1,  # more would make the result depend on their timing
        )
        .wv
    )
    return dict(zip(learnt.index_to_key, learnt.vectors, strict=True))


@torch.no_grad()
def _set_vectors(vectors: Vectors, model: DialogModel) -> None:
    """Put `vectors` in the model's word table, at the scale of the random ones."""
    ids = {i: word.strip() for word, i in model.vocabulary.items() if word.strip() in vectors}
    rows = torch.from_numpy(np.stack([vectors[ids[i]] for i in sorted(ids)]))
    table = model.get_input_embeddings().weight
    table[sorted(ids)] = rows * table.std() / rows.std()
