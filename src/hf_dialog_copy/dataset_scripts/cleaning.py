"""What happens to the dialogues of every format once they are read."""

from collections.abc import Sequence

from ..dialogue import (
    ASSISTANT,
    MAX_MESSAGE_CHARACTERS,
    TOOL,
    UNNAMED,
    USER,
    Dialogue,
    Turn,
    join_runs,
)
from ..dialogue.agents import agent_digest
from ..dialogue.roles import COMMON_ROLES, INSTRUCTION_ROLES, usual_role
from ..text.addresses import addresses_in
from ..text.cleaning import plain_text, read_message, why_skipped
from ..utils.errors import InputError
from .options import Notes
from .speakers import replying_speakers

_MAX_CUSTOMERS = 50  # in one conversation


def clean(
    dialogues: list[Dialogue], named: str | None, notes: Notes, preferred: str | None = None
) -> tuple[list[Dialogue], str]:
    """Tidy dialogues with ids, and the role that replies in them. The list is used up.

    Args:
        named: The speaker to learn, or several with commas between, as the user gave it.
        preferred: The role to choose, if it speaks, when none is named.
    """
    replying = replying_speakers(dialogues, named, preferred)
    # A speaker who is known to be a person is never kept as a role.
    people = (p for dialogue in dialogues for p in dialogue.people)
    persons = {
        usual_role(p.role) for p in people if p.role in (p.name, p.id, p.email)
    } - COMMON_ROLES
    persons -= {TOOL, *INSTRUCTION_ROLES}
    is_one_role = len(replying) == 1 and replying[0] not in INSTRUCTION_ROLES | persons
    reply_role = replying[0] if is_one_role else ASSISTANT
    roles = dict.fromkeys(persons, USER) | dict.fromkeys(replying, reply_role)

    cleaned = []
    dialogues.reverse()  # each is freed once it is cleaned, since mail is mostly quotation
    for number in range(1, 1 + len(dialogues)):
        dialogue = dialogues.pop()
        its_id = plain_text(dialogue.id) or f"{UNNAMED}{number}"
        _check_plausible(its_id, dialogue, replying)
        turns = _turns(dialogue.turns, roles, reply_role, notes)
        texts = (text for turn in turns for text in (turn.content, *turn.records))
        if any(len(text) > MAX_MESSAGE_CHARACTERS for text in texts):
            raise InputError(
                f"conversation {its_id!r} has a message over the limit of "
                f"{MAX_MESSAGE_CHARACTERS:,} characters."
            )
        own_roles = (usual_role(person.role) for person in dialogue.people)
        renamed = (
            person._replace(role=roles.get(role, role))
            for person, role in zip(dialogue.people, own_roles, strict=True)
        )
        if turns:
            theirs = (t.content for t in dialogue.turns if usual_role(t.role) not in replying)
            addresses = tuple(dict.fromkeys(a for text in theirs for a in addresses_in(text)))
            cleaned.append(Dialogue(its_id, turns, tuple(renamed), addresses))
        else:
            notes["conversations skipped: no messages"] += 1
    if not cleaned:
        raise InputError("it is empty: none of its messages has any text.")
    return cleaned, reply_role


def _turns(
    given: Sequence[Turn], roles: dict[str, str], reply_role: str, notes: Notes
) -> list[Turn]:
    messages = []
    for turn in given:
        speaker = usual_role(turn.role)
        message = read_message(roles.get(speaker, turn.role), turn.content, turn.act)
        if reason := why_skipped(message):
            notes[f"messages skipped: {reason}"] += 1
        elif message.role == reply_role:
            agent = turn.agent or ("" if speaker in COMMON_ROLES else agent_digest(turn.role))
            messages.append(turn._replace(role=reply_role, content=message.content, agent=agent))
        else:
            messages.append(message)
    turns = join_runs(messages, reply_role)
    records = sum(len(turn.records) for turn in turns)
    notes["records kept"] += records
    notes["messages joined to the same speaker's message before"] += (
        len(messages) - len(turns) - records
    )
    notes["replies are only context, and no examples"] += sum(not turn.weight for turn in turns)
    return turns


def _check_plausible(its_id: str, dialogue: Dialogue, replying: Sequence[str]) -> None:
    if len(dialogue.turns) <= _MAX_CUSTOMERS:
        return
    speakers = {usual_role(turn.role) for turn in dialogue.turns}.difference(replying)
    people = {
        p.id or p.email or p.name for p in dialogue.people if usual_role(p.role) not in replying
    }
    if (count := max(len(speakers), len(people))) > _MAX_CUSTOMERS:
        raise InputError(
            f"conversation {its_id!r} has {count:,} different customers, so it is many "
            "conversations run together, and replies would follow the wrong questions. Name the "
            "column that tells them apart with --id-column, or export each chat on its own."
        )
