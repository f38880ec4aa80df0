from .drafts import check_draft
from .phrases import Declared
from .policy import Policy
from .redactor import Redactor, blanked
from .report import privacy_report

__all__ = ["Declared", "Policy", "Redactor", "blanked", "check_draft", "privacy_report"]
