"""HAE's act embeddings to start training from (HRG section 4.2)."""

import random
from collections.abc import Callable, Iterable
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ...configuration.hrg import HAEConfig
from ...dialogue import Dialogue
from ...inputs.batching import reply_ids
from ...text.tokenizer import PAD_ID
from ..base import DialogModel
from ..hrg.expression import TextCNN

_STEPS, _BATCH_SIZE, _LEARNING_RATE = 200, 64, 5e-3


def pretrain_acts(acts: nn.Embedding, model: DialogModel, config: HAEConfig) -> None:
    """Learn them from the model's case bank, and put them in at the scale of the random ones."""
    learn = {
        "skip-gram": lambda: _skip_gram(model, acts),
        "classifier": lambda: _classifier_rows(model, config),
    }.get(config.act_embedding)
    if learn:
        rows, table = learn().detach(), acts.weight.detach()
        table.copy_(rows * table.std() / rows.std())


def _neighbours(dialogues: Iterable[Dialogue], acts: list[str]) -> Tensor:
    """[acts, acts] how often each is next to each."""
    numbers: dict[str | None, int] = {act: n for n, act in enumerate(acts)}
    counts = [[0.0] * len(acts) for _ in acts]
    for dialogue in dialogues:
        for before, after in pairwise(numbers.get(turn.act) for turn in dialogue.turns):
            if before is not None and after is not None:
                counts[before][after] += 1
                counts[after][before] += 1
    return torch.tensor(counts)


def _skip_gram(model: DialogModel, acts: nn.Embedding) -> Tensor:
    """With a window of one, and a full softmax."""
    counts = _neighbours(model.case_bank.dialogues, list(model.config.acts))
    centre, around = (nn.Parameter(0.01 * torch.randn_like(acts.weight)) for _ in "ab")
    shares = counts / counts.sum().clamp(min=1)
    _fit([centre, around], lambda: -(shares * (centre @ around.T).log_softmax(-1)).sum())
    return centre


def _classifier_rows(model: DialogModel, config: HAEConfig) -> Tensor:
    rng = random.Random(torch.initial_seed())
    replies = [case.reply for case in model.case_bank.cases if case.reply.act in config.acts]
    reader = deepcopy(model.embedding)
    cnn = TextCNN(config.embedding_size, config.num_filters, config.latent_size)
    classifier = nn.Linear(config.latent_size, len(config.acts))
    nn.init.zeros_(classifier.weight)  # so that its rows hold only what they learn

    def loss() -> Tensor:
        batch = rng.choices(replies, k=_BATCH_SIZE)
        ids = reply_ids([reply.content for reply in batch], model.vocabulary, config)
        words = reader(ids.clamp(max=config.vocab_size)) * config.embedding_size**0.5
        acts = torch.tensor([config.acts.index(str(reply.act)) for reply in batch])
        return cross_entropy(classifier(cnn(words, ids != PAD_ID)), acts)

    _fit([*reader.parameters(), *cnn.parameters(), *classifier.parameters()], loss)
    return classifier.weight


def _fit(parameters: list[nn.Parameter], loss: Callable[[], Tensor]) -> None:
    optimizer = torch.optim.Adam(parameters, _LEARNING_RATE, fused=True)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
