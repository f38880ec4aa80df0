"""Dialogue acts: the names that a model knows, and their numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..utils.errors import InputError
from .turns import Example

MAX_ACTS = 256  # the rarer ones count as unlabelled

Acts = str | Sequence[str | None] | None  # one for all conversations, or one each


def acts_in(examples: Iterable[Example], is_needed: bool) -> list[str]:
    """The acts of these replies, commonest first, or none if there is no choice among them."""
    counts = Counter(example.reply.act for example in examples if example.reply.act)
    acts = [act for act, _ in counts.most_common(MAX_ACTS)]
    if len(acts) < 2 and is_needed:
        raise InputError(
            "This model needs replies labelled with 2 or more dialogue acts, and the "
            f'training data has {len(acts) or "none"}. Give each reply an "act", name their '
            "column with --act-column, or use --model ccn."
        )
    return acts if len(acts) > 1 else []


def act_numbers(asked: Acts, known: Sequence[str], count: int) -> list[int | None]:
    """For each of `count` conversations, the place in `known` of the act asked for, if any."""
    acts = list(asked) if isinstance(asked, list | tuple) else [asked] * count
    if len(acts) != count:
        raise InputError(
            f"Got {len(acts)} dialogue acts for a batch of {count}. Give one, or one for each "
            f"conversation; a pipeline then needs batch_size={len(acts)}."
        )
    numbers = {act.casefold(): n for n, act in enumerate(known)}
    numbers |= {act: n for n, act in enumerate(known)}

    def number(act: str) -> int:
        if not known:
            raise InputError(
                "This model cannot be asked for an act. Train the default model, or --model hrg, "
                "on replies that have acts."
            )
        if act not in numbers and act.casefold() not in numbers:
            raise InputError(f"Unknown dialogue act {act!r}. This model knows: {', '.join(known)}.")
        return numbers[act if act in numbers else act.casefold()]

    return [None if act is None else number(str(act)) for act in acts]
