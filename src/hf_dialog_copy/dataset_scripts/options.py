from collections import Counter
from dataclasses import dataclass

Notes = Counter[str]  # what was skipped or changed in reading, and how often

NO_COLUMN = "none"


@dataclass(frozen=True)
class ReadOptions:
    """What cannot be told from a file. Each field is a flag of the commands that read data."""

    format: str | None = None
    encoding: str | None = None
    reply_role: str | None = None  # or several speakers, with commas between
    id_column: str | None = None
    role_column: str | None = None
    text_column: str | None = None
    order_column: str | None = None
    act_column: str | None = None
    context_column: str | None = None
    reply_column: str | None = None
