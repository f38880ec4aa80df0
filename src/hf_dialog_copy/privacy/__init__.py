from .drafts import check_draft
from .phrases import Declared
from .policy import Policy
from .records import delexicalised
from .redactor import Redactor, blanked
from .report import privacy_report

__all__ = [
    "Declared",
    "Policy",
    "Redactor",
    "blanked",
    "check_draft",
    "delexicalised",
    "privacy_report",
]
