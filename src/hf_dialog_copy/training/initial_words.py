"""Word vectors to start training from."""

import numpy as np
import torch

from ..extras import require
from ..modeling import DialogModel
from ..word_vectors import Vectors, read_vectors
from ..words import split_words
from .prepare import Prepared
from .settings import TrainSettings


def initial_vectors(data: Prepared, settings: TrainSettings) -> Vectors:
    """By bare word: from the user's file, or else by word2vec if the preset asks for that."""
    if settings.word_vectors:
        words = {word.strip() for word in data.tokenizer.get_vocab()}
        return read_vectors(settings.word_vectors, words)
    if not settings.recipe.word2vec:
        return {}
    turns = (turn for dialogue in data.bank.dialogues for turn in dialogue.turns)  # blanked
    learnt = (
        require("gensim.models", "paper")
        .Word2Vec(
            [[word.strip() for word in split_words(turn.content)] for turn in turns],
            vector_size=data.config.embedding_size,
            min_count=1,
            seed=settings.seed,
            workers=1,  # more would make the result depend on their timing
        )
        .wv
    )
    return dict(zip(learnt.index_to_key, learnt.vectors, strict=True))


@torch.no_grad()
def start_from(vectors: Vectors, model: DialogModel) -> None:
    """Put `vectors` in the model's word table, at the scale of the random ones."""
    ids = {i: word.strip() for word, i in model.vocabulary.items() if word.strip() in vectors}
    rows = torch.from_numpy(np.stack([vectors[ids[i]] for i in sorted(ids)]))
    table = model.get_input_embeddings().weight
    table[sorted(ids)] = rows * table.std() / rows.std()
