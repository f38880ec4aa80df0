from .model import CCNModel

__all__ = ["CCNModel"]
