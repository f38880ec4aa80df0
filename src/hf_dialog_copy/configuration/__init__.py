from .base import FORMAT_VERSION, DialogConfig
from .ccn import CCNConfig

__all__ = ["FORMAT_VERSION", "CCNConfig", "DialogConfig"]
