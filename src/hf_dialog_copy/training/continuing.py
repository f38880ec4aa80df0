"""Going on from a trained model: a larger vocabulary and bank, and old cases to replay."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import chain

import torch

from ..copies import conversations
from ..dialogue import Dialogue, examples_of
from ..errors import InputError
from ..modeling import DialogModel
from ..modeling.generator import Generator
from ..privacy import Span
from ..progress import say
from ..retrieval import CaseBank, Entry, indexer
from ..retrieval.ingest import Admitted, earlier_copies, ingest
from ..sampling import some_places
from ..tokenization import build_tokenizer
from ..words import Blank, shape_of, split_words
from .examples import Lesson
from .lessons import lessons_of, own_ranges, validation_lessons
from .prepare import Prepared, hold_out
from .settings import TrainSettings

_REPEATS, _MAX_REPEATS = 3, 40  # of each new example; more where they are very few
_REPLAYED = 6  # old examples for each of those
_MIN_REPLAYED = 10_000  # a few old examples, repeated, would themselves be learnt by heart


def check_continuable(base: DialogModel, settings: TrainSettings) -> None:
    config = base.config
    if config.privacy != settings.privacy:
        advice = "leave out" if config.privacy else "pass"
        state = "on" if config.privacy else "off"
        raise InputError(
            f"The --from model has privacy {state}, which stays: {advice} --no-privacy."
        )
    if settings.model not in (None, config.model_type) or settings.word_vectors:
        raise InputError(
            "--from keeps the model and its words: leave out --model and --word-vectors."
        )
    if settings.num_cases not in (None, config.num_cases):
        raise InputError(f"The --from model reads {config.num_cases} cases: leave out --num-cases.")


def prepare_from(
    base: DialogModel,
    dialogues: Sequence[Dialogue],
    validation: Sequence[Dialogue] | None,
    reply_role: str,
    settings: TrainSettings,
) -> Prepared:
    config = deepcopy(base.config)
    groups = conversations([d for d in dialogues if any(examples_of(d, reply_role))])
    if validation is None:
        groups, validation = hold_out(groups, settings.seed)
    data = ingest(
        list(chain(*groups)),
        reply_role,
        config,
        held_out=validation,
        bank=base.case_bank,
        declared=settings.declared(),
    )
    bank = data.added_to(base.case_bank)
    if settings.retriever:
        bank = bank.indexed(indexer(settings.retriever, settings.encoder))
    bank.config = config

    words = [word for word in data.words if word not in base.vocabulary]
    known = sorted(base.vocabulary, key=base.vocabulary.__getitem__)
    tokenizer = build_tokenizer([*known, *words[: settings.recipe.max_vocabulary]])
    config.vocab_size = len(tokenizer)

    say(f"Going on from {settings.start_from}, with {len(tokenizer) - len(known):,} new words")
    lessons = _mixed_lessons(data.new, [d.original for d in data.held_out], bank, settings.seed)
    held_out = validation_lessons(data.held_out, bank)
    return Prepared(config, tokenizer, bank, lessons, held_out, data.new)


def _mixed_lessons(
    new: Sequence[Admitted], held_out: Sequence[Dialogue], bank: CaseBank, seed: int
) -> list[Lesson]:
    """The `new` dialogues, which end the bank, several times over among some of the older ones."""
    own, old_count = own_ranges(bank), len(bank.entries) - len(new)
    fresh = lessons_of(new, own[old_count:], bank)
    wanted = max(_MIN_REPLAYED, _REPLAYED * _REPEATS * len(fresh))
    repeats = min(_MAX_REPEATS, wanted // (_REPLAYED * len(fresh)))
    unseen = set(chain(*earlier_copies(bank, held_out)))  # `cases add` may have brought them
    old = [place for place in range(old_count) if place not in unseen]
    places = [old[n] for n in some_places([len(bank.ranges[p]) for p in old], wanted, seed)]
    taught = [_as_taught(bank.entries[place]) for place in places]
    replayed = lessons_of(taught, [own[place] for place in places], bank)
    say(f"  {len(fresh):,} new examples, {repeats} times each, among {len(replayed):,} old ones")
    return repeats * fresh + replayed


def _as_taught(entry: Entry) -> Admitted:
    """A stored blank is taught as the private word that it was: copied if it can be."""
    private = [
        [
            Span(n, n + 1, blank)
            for n, w in enumerate(words)
            if (blank := Blank.BY_TEXT.get(w.strip()))
        ]
        for words in (split_words(turn.content) for turn in entry.dialogue.turns)
    ]
    return Admitted(entry.dialogue, entry, private)


@torch.no_grad()
def grown(base: DialogModel, data: Prepared) -> DialogModel:
    """`base` with more words. Each starts as the model already saw it: an unknown of its shape."""
    model = type(base)(data.config).attach(data.tokenizer, data.bank)
    weights, known = base.state_dict(), base.config.vocab_size
    new = data.tokenizer.convert_ids_to_tokens(list(range(known, data.config.vocab_size)))
    table = weights["embedding.weight"]
    rows = table[[known + shape_of(word) for word in new]]
    weights["embedding.weight"] = torch.cat([table[:known], rows, table[known:]])
    for name, layer in base.named_modules():
        if isinstance(layer, Generator):
            weights[f"{name}.bias"] = torch.cat([layer.bias, layer.bias.min().expand(len(new))])
    model.load_state_dict(weights)
    model.generation_config = base.generation_config
    return model
