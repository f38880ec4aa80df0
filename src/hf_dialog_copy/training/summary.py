"""What preparation did to the data, for the user to see before training starts."""

from ..inputs.truncation import is_truncated
from ..privacy import privacy_report
from .prepare import Prepared

_ACTS_SHOWN = 12
_LITTLE_SHARED, _MUCH_SHARED = 0.15, 0.35


def summary_of(data: Prepared) -> str:
    config, policy = data.config, data.bank.policy
    reply_words, turn_words, turns = config.max_reply_words, config.max_turn_words, config.max_turns
    acts, ways = config.acts, "copies or blanks" if config.copies_words else "blanks"
    examples = [item.example for item in data.train]
    counts = {
        f"replies learnt only up to their first {reply_words} words": sum(
            is_truncated(example.reply.content, reply_words) for example in examples
        ),
        f"contexts shortened to their last {turns} turns": sum(
            example.position > turns for example in examples
        ),
        f"replies hold private words or specifics, learnt only as {ways}": sum(
            bool(item.private) for item in data.train
        ),
        "replies quote a record, and are learnt without its values": sum(
            item.template not in ("", item.example.reply.content) for item in data.train
        ),
        "replies have no known act, and take the one that the model sees in them": (
            bool(acts) and sum(example.reply.act not in acts for example in examples)
        ),
        f"turns shortened to {turn_words} words, half from each end": sum(
            is_truncated(turn.content, turn_words) for d in data.bank.dialogues for turn in d.turns
        ),
    }
    return "\n".join(
        [
            f"Learning to reply as {config.reply_role} from {len(data.train):,} examples, and "
            f"validating on {len(data.validation):,}",
            f"  privacy is {'on' if config.privacy else 'OFF'}; {config.vocab_size:,} words known; "
            f"roles: {', '.join(config.roles)} (any other speaker counts as {config.other_role})",
            *([f"  {len(acts)} acts: {', '.join(acts[:_ACTS_SHOWN])}"] if acts else []),
            *(f"  {count:,} {note}" for note, count in counts.items() if count),
            *(privacy_report((d.private for d in data.new), policy) if policy else ()),
            *([_shared_wording(data)] if config.shares_only else []),
        ]
    )


def _shared_wording(data: Prepared) -> str:
    share, least = data.bank.shared.share, data.config.min_customers
    if share < _LITTLE_SHARED:
        outlook = (
            "Whole suggestions will be few and short. Similar cases are the help here, and "
            "approved answers can fill the gaps."
        )
    elif share < _MUCH_SHARED:
        outlook = "Expect suggestions for routine turns, and similar cases for the rest."
    else:
        outlook = "Expect suggestions and completions for most routine turns."
    return (
        f"{share:.0%} of the agents' text is shared wording: sentences that at least {least} "
        f"customers were sent. One customer's wording is never offered to another.\n  {outlook}"
    )
