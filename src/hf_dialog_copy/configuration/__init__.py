from .base import FORMAT_VERSION, DialogConfig
from .ccn import CCNConfig
from .hrg import HRGConfig

__all__ = ["FORMAT_VERSION", "CCNConfig", "DialogConfig", "HRGConfig"]
