"""What happens to the dialogues of every format once they are read."""

from collections import Counter
from collections.abc import Sequence

from ..dialogue import ASSISTANT, MAX_MESSAGE_CHARACTERS, TOOL, UNNAMED, Dialogue, join_runs
from ..dialogue.roles import INSTRUCTION_ROLES, REPLYING_ROLES, usual_role
from ..text.cleaning import plain_text, read_message, why_skipped
from ..utils.errors import InputError
from .options import Notes


def clean(
    dialogues: Sequence[Dialogue], named: str | None, notes: Notes, preferred: str | None = None
) -> tuple[list[Dialogue], str]:
    """Tidy dialogues with ids, and the role that replies in them.

    Args:
        named: The speaker to learn, or several with commas between, as the user gave it.
        preferred: The role to choose, if it speaks, when none is named.
    """
    speakers = Counter(usual_role(turn.role) for d in dialogues for turn in d.turns if turn.role)
    del speakers[TOOL]
    replying = _replying_speakers(speakers, named, preferred)
    is_one_role = len(replying) == 1 and replying[0] not in INSTRUCTION_ROLES
    reply_role = replying[0] if is_one_role else ASSISTANT

    cleaned = []
    for number, dialogue in enumerate(dialogues, 1):
        its_id = plain_text(dialogue.id) or f"{UNNAMED}{number}"
        messages = []
        for message in (read_message(*turn[:3]) for turn in dialogue.turns):
            if message.role in replying and message.role != reply_role:
                message = message._replace(role=reply_role)
            if reason := why_skipped(message):
                notes[f"messages skipped: {reason}"] += 1
            else:
                messages.append(message)
        turns = join_runs(messages)
        records = [record for turn in turns for record in turn.records]
        notes["records kept"] += len(records)
        joined = len(messages) - len(turns) - len(records)
        notes["messages joined to the same speaker's message before"] += joined
        texts = (*records, *(turn.content for turn in turns))
        if any(len(text) > MAX_MESSAGE_CHARACTERS for text in texts):
            raise InputError(
                f"conversation {its_id!r} has a message over the limit of "
                f"{MAX_MESSAGE_CHARACTERS:,} characters."
            )
        if turns:
            cleaned.append(Dialogue(its_id, turns))
        else:
            notes["conversations skipped: no messages"] += 1
    if not cleaned:
        raise InputError("it is empty: none of its messages has any text.")
    return cleaned, reply_role


def _replying_speakers(
    speakers: Counter[str], named: str | None, preferred: str | None
) -> list[str]:
    found = ", ".join(f"{name!r} ({count:,})" for name, count in speakers.most_common(20))
    if not speakers:
        raise InputError("it is empty: there are no messages in it.")
    if named:
        names = [named] if usual_role(named) in speakers else named.split(",")
        for name in names:
            if usual_role(name) not in speakers:
                raise InputError(f"--reply-role {name!r} never speaks. The speakers are {found}.")
        return list(dict.fromkeys(map(usual_role, names)))
    # Some corpora call the agent "system", and then have just one other speaker.
    for role in (preferred, *REPLYING_ROLES, *(["system"] if len(speakers) == 2 else [])):
        if role is not None and role in speakers:
            return [role]
    raise InputError(
        f"cannot tell who replies. The speakers are {found}. "
        "Pass --reply-role with that speaker's name, or several names with commas between."
    )
