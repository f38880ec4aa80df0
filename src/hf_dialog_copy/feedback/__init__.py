"""Learning from what agents sent, and counting how much the suggestions helped."""

from .recording import record_feedback
from .stats import Stats, feedback_stats

__all__ = ["Stats", "feedback_stats", "record_feedback"]
