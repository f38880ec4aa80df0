"""Starting word vectors for the `paper` preset."""

import torch

from ..errors import InputError
from ..modeling import DialogModel
from ..words import split_words


@torch.no_grad()
def initialise_words(model: DialogModel, seed: int) -> None:
    """Train word2vec on the case bank, whose private words are already blanked."""
    try:
        from gensim.models import Word2Vec
    except ImportError as error:
        raise InputError(
            'This preset needs gensim: run `pip install ".[paper]"` in the repository.'
        ) from error
    table = model.get_input_embeddings().weight
    sentences = [split_words(t.content) for d in model.case_bank.dialogues for t in d.turns]
    # One worker, because more would make the result depend on their timing.
    vectors = Word2Vec(sentences, vector_size=table.shape[1], min_count=1, seed=seed, workers=1).wv
    words = [word for word in vectors.index_to_key if word in model.vocabulary]
    learnt = torch.from_numpy(vectors[words])
    table[[model.vocabulary[word] for word in words]] = learnt * table.std() / learnt.std()
