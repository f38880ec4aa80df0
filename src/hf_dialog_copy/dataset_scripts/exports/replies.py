"""Tables in which each row names the row that it answers, as Twitter's support table does."""

from collections.abc import Iterable

from ...dialogue import ASSISTANT, USER, Person
from ...dialogue.roles import COMMON_ROLES, usual_role
from ..columns import columns_of
from ..internal_notes import is_internal_note, truth_of
from ..people import author_of
from ..tables import cell
from .items import NOTE, Item, Message, Origin, Record


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    columns = columns_of(tuple(record), origin.options)
    if not (columns["parent"] and columns["own_id"] and columns["text"]):
        return None
    if columns["id"] not in (None, columns["own_id"]) or not (
        columns["role"] or columns["author_id"]
    ):
        return None  # the table tells its conversations apart itself
    author = author_of(record, columns)
    if (inbound := columns["inbound"]) and columns["role"] in (None, inbound):
        alias = cell(record, inbound)
        # The other side's id is the company's own handle, and no secret.
        is_inbound = truth_of(record, inbound)
        author = (
            author._replace(role=USER, alias=alias)
            if is_inbound
            else Person(ASSISTANT, alias=f"{alias} {author.id}")
        )
    elif usual_role(author.role) in COMMON_ROLES:
        author = author._replace(role=usual_role(author.role))
    # A column of ids with gaps is often saved as floats.
    its_id, parent = (cell(record, columns[f]).removesuffix(".0") for f in ("own_id", "parent"))
    text, time = cell(record, columns["text"]), cell(record, columns["order"])
    dropped = NOTE * is_internal_note(record, columns)
    return [Message("", author, text, time, its_id, dropped, (parent,) if parent else ())]
