import time
from collections.abc import Iterator
from contextlib import contextmanager


class Allowance:
    """A token bucket of seconds: work may take `burst` at once, and in the long run a `share`."""

    def __init__(self, share: float, burst: float) -> None:
        self.share, self.burst, self._repaid = share, burst, 0.0

    def is_left(self) -> bool:
        return (self._repaid - time.monotonic()) * self.share < self.burst

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._repaid = max(self._repaid, started) + (time.monotonic() - started) / self.share
