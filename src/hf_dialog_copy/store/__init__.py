"""What people put in and take out: conversations, approved answers, rules and events."""

from .database import Store
from .entries import Entry, fingerprint, stored_id
from .transaction import ModelInfo, Status, Transaction

__all__ = ["Entry", "ModelInfo", "Status", "Store", "Transaction", "fingerprint", "stored_id"]
