from .redactor import MIN_CONVERSATIONS, NoRedactor, Redactor, Span, shared_roles

__all__ = ["MIN_CONVERSATIONS", "NoRedactor", "Redactor", "Span", "shared_roles"]
