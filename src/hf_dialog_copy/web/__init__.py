from .page import launch

__all__ = ["launch"]
