"""Draft the next reply in a conversation. Importing this package registers its Auto classes."""

import os
import sys
from pathlib import Path

from .dialogue import Dialogue, Example, Turn
from .utils.errors import Conflict, InputError

# Where JAX is installed, importing bm25s starts it, and it takes most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# PyTorch and transformers take seconds to import. The command line leaves that to the commands
# that need them, so that `--help` and `convert` answer at once.
_IS_COMMAND = sys.orig_argv[1:3] == ["-m", __name__] or any(
    Path(program).name in ("dialog-copy", "dialog-copy.exe") for program in sys.argv[:1]
)
if not _IS_COMMAND:
    from .assistant import ReplyAssistant, complete, suggest
    from .configuration import CCNConfig, HRGConfig
    from .modeling import CCNModel, HRGModel
    from .retrieval import CaseBank

__version__ = "0.3.0"
__all__ = [
    "CCNConfig",
    "CCNModel",
    "CaseBank",
    "Conflict",
    "Dialogue",
    "Example",
    "HRGConfig",
    "HRGModel",
    "InputError",
    "ReplyAssistant",
    "Turn",
    "complete",
    "suggest",
]
