from .model import HRGModel

__all__ = ["HRGModel"]
