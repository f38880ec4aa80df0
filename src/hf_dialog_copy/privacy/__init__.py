from .redactor import MIN_CONVERSATIONS, NoRedactor, Redactor, Span, blanked, shared_roles

__all__ = ["MIN_CONVERSATIONS", "NoRedactor", "Redactor", "Span", "blanked", "shared_roles"]
