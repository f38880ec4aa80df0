"""Which speakers are the one who replies."""

from collections import Counter
from collections.abc import Sequence

from ..dialogue import TOOL, Dialogue, Person
from ..dialogue.roles import COMMON_ROLES, REPLYING_ROLES, usual_role
from ..utils.errors import InputError

_LISTED = 20


def replying_speakers(
    dialogues: Sequence[Dialogue], named: str | None, preferred: str | None
) -> list[str]:
    """
    Args:
        named: Speakers or mail domains with commas between, as the user gave them.
        preferred: The role to choose, if it speaks, when none is named.
    """
    speakers = Counter(usual_role(turn.role) for d in dialogues for turn in d.turns if turn.role)
    del speakers[TOOL]
    if not speakers:
        raise InputError("it is empty: there are no messages in it.")
    people = list(dict.fromkeys(person for dialogue in dialogues for person in dialogue.people))
    # A lone mail, or a list of tickets without their comments, has no reply to tell apart.
    is_unanswered = people and all(len({turn.role for turn in d.turns}) < 2 for d in dialogues)
    if named:
        names = [named] if usual_role(named) in speakers else named.split(",")
        found = {name: _called(name.strip(), speakers, people) for name in names}
        for name in found:
            if not (found[name] or is_unanswered):
                raise InputError(
                    f"--reply-role {name!r} never speaks. "
                    f"The speakers are {_listed(speakers, people)}."
                )
        return list(dict.fromkeys(role for roles in found.values() for role in roles))
    # Some corpora call the agent "system", and then have just one other speaker.
    for role in (preferred, *REPLYING_ROLES, *(["system"] if len(speakers) == 2 else [])):
        if role is not None and role in speakers:
            return [role]
    if is_unanswered:
        return []
    has_mail = any(person.email for person in people)
    raise InputError(
        f"cannot tell who replies. The speakers are {_listed(speakers, people)}. "
        "Pass --reply-role with that speaker's name, or several names with commas between"
        + ", or your mail domain" * has_mail
        + "."
    )


def _called(name: str, speakers: Counter[str], people: Sequence[Person]) -> list[str]:
    """A source's own words come first, since Chatwoot's "User" is the agent."""
    key, domain = name.casefold(), name.casefold().lstrip("*@")

    def is_called(person: Person) -> bool:
        mail = person.email.casefold()
        is_in_domain = "." in domain and mail.endswith((f"@{domain}", f".{domain}"))
        return is_in_domain or key in (person.name.casefold(), person.id.casefold(), mail)

    by_alias = [usual_role(p.role) for p in people if key in p.alias.casefold().split()]
    by_name = [usual_role(name)] * (usual_role(name) in speakers)
    others = [role for role in speakers if role.endswith(usual_role(f"@{domain}"))]
    roles = by_alias or by_name or [usual_role(p.role) for p in people if is_called(p)] or others
    return [role for role in roles if role in speakers]


def _listed(speakers: Counter[str], people: Sequence[Person]) -> str:
    shown = {usual_role(p.role): p for p in people if usual_role(p.role) not in COMMON_ROLES}

    def label(role: str) -> str:
        person = shown.get(role)
        also = f" {person.name}" if person and person.name not in ("", person.role) else ""
        return f"{person.role!r}{also}" if person else repr(role[:60])

    listed = [f"{label(role)} ({count:,})" for role, count in speakers.most_common(_LISTED)]
    return ", ".join(listed + [f"{len(speakers) - _LISTED:,} more"] * (len(speakers) > _LISTED))
