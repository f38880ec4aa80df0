"""Work that a server does in the background, so that no request waits for it."""

import gc
from collections.abc import Callable
from itertools import count, takewhile
from threading import Event
from weakref import ref

from ..assistant import ReplyAssistant
from ..dialogue import USER
from ..modeling import DialogModel
from ..utils.memory import release_freed_memory
from ..utils.progress import logger

GREETING = [{"role": USER, "content": "Hello"}]
_POLL_SECONDS, _SECONDS_AFTER_FAILURE = 0.5, 10
_POLLS_TO_A_TRIM = 10


class Upkeep:
    """Loads a retrained model, and has each new snapshot build its indexes.

    Args:
        warm: Uses a model once, as requests will.
    """

    def __init__(self, name: str, warm: Callable[[DialogModel], object]) -> None:
        self.assistant, self._warm = ReplyAssistant.from_pretrained(name, lazy=True), warm
        self.assistant.reloads_at_once = False
        self.assistant.reload(self._prepare)

    def run(self, stop: Event, is_busy: Callable[[], bool] = bool) -> None:
        """While it `is_busy`, requests build the indexes anyway, and for more changes at once."""
        warmed = ref(self.assistant.model.case_bank)
        for polls in takewhile(lambda _: not stop.wait(_POLL_SECONDS), count(1)):
            try:
                if self.assistant.reload(self._prepare):
                    logger.info(f"Now serving the new model in {self.assistant.name}.")
                if not is_busy() and self.assistant.model.current_bank() is not warmed():
                    warmed = ref(self.assistant.model.case_bank)
                    self._warm(self.assistant.model)
                if polls % _POLLS_TO_A_TRIM == 0:
                    release_freed_memory()
            except Exception as error:  # whatever is wrong there, the loaded model still serves
                logger.warning(f"Going on with the model as it was loaded. {error}")
                stop.wait(_SECONDS_AFTER_FAILURE)

    def _prepare(self, model: DialogModel) -> None:
        self._warm(model)
        gc.unfreeze()  # so that an earlier model can go
        gc.collect()
        gc.freeze()  # or each full collection would stop every request to scan all this
