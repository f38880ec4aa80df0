from .chats import sample_chats

__all__ = ["sample_chats"]
