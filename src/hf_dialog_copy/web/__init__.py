"""The API, and the agent's page over it."""

from .app import create_app
from .server import serve

__all__ = ["create_app", "serve"]
