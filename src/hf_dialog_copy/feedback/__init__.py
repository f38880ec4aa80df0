"""Learning from what agents sent, and counting how much the suggestions helped."""

from .recording import Offer, record_feedback
from .stats import Stats, feedback_stats

__all__ = ["Offer", "Stats", "feedback_stats", "record_feedback"]
