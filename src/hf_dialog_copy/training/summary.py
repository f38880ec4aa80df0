"""What preparation did to the data, for the user to see before training starts."""

from collections import Counter

from ..words import split_words
from .prepare import Prepared


def summary_of(data: Prepared) -> str:
    config = data.config
    counts: Counter[str] = Counter()
    ways = "copies or blanks" if config.copies_words else "blanks"

    def is_over(text: str, limit: int) -> bool:
        return len(text) > limit and len(split_words(text)) > limit

    for lesson in data.train:
        counts[f"replies shortened to their first {config.max_reply_words} words"] += is_over(
            lesson.example.reply.content, config.max_reply_words
        )
        counts[f"contexts shortened to their last {config.max_turns} turns"] += (
            lesson.example.position > config.max_turns
        )
        counts[f"replies hold private words, learnt only as {ways}"] += bool(lesson.private)
        counts["replies have no known act, and take the one that the model sees in them"] += (
            config.follows_acts and lesson.example.reply.act not in config.acts
        )
    counts[f"turns shortened to {config.max_turn_words} words, half from each end"] = sum(
        is_over(turn.content, config.max_turn_words)
        for d in data.bank.dialogues
        for turn in d.turns
    )
    return "\n".join(
        [
            f"Learning to reply as {config.reply_role} from {len(data.train):,} examples, and "
            f"validating on {len(data.validation):,}",
            f"  privacy is {'on' if config.privacy else 'OFF'}; {config.vocab_size:,} words known; "
            f"roles: {', '.join(config.roles)} (any other speaker counts as {config.other_role})",
            *([f"  acts: {', '.join(config.acts)}"] if config.acts else []),
            *(f"  {count:,} {note}" for note, count in counts.items() if count),
        ]
    )
