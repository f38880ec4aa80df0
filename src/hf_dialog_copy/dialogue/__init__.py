from .answers import Answer
from .turns import (
    ASSISTANT,
    MAX_MESSAGE_CHARACTERS,
    TOOL,
    UNNAMED,
    USER,
    Dialogue,
    Example,
    Person,
    Turn,
    alternating,
    examples_of,
    join_runs,
)

__all__ = [
    "ASSISTANT",
    "MAX_MESSAGE_CHARACTERS",
    "TOOL",
    "UNNAMED",
    "USER",
    "Answer",
    "Dialogue",
    "Example",
    "Person",
    "Turn",
    "alternating",
    "examples_of",
    "join_runs",
]
