from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from threading import Lock
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class LRUCache(Generic[Key, Value]):
    """A bounded cache that threads can share, and that works out all missing values in one batch.

    Args:
        capacity: The most that the sizes of its values may add up to.
    """

    def __init__(self, capacity: int, size_of: Callable[[Any], int] | None = None) -> None:
        self.capacity, self.size_of = capacity, size_of
        self._values: OrderedDict[Key, Value] = OrderedDict()
        self._size, self._lock = 0, Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty, as a lock cannot be copied."""
        return type(self), (self.capacity, self.size_of)

    def __len__(self) -> int:
        return len(self._values)

    def get(self, key: Key) -> Value | None:
        return self._values.get(key)

    def get_all(
        self, keys: Sequence[Key], compute: Callable[[list[Key]], Sequence[Value]]
    ) -> list[Value]:
        with self._lock:
            found = {key: self._values[key] for key in keys if key in self._values}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            found.update(zip(missing, compute(missing), strict=True))
        with self._lock:
            for key, value in found.items():
                if key not in self._values:
                    self._values[key] = value
                    self._size += self._weigh(value)
                self._values.move_to_end(key)
            while self._size > self.capacity:
                self._size -= self._weigh(self._values.popitem(last=False)[1])
        return [found[key] for key in keys]

    def discard_where(self, is_unwanted: Callable[[Key], bool]) -> None:
        with self._lock:
            for key in list(filter(is_unwanted, self._values)):
                self._size -= self._weigh(self._values.pop(key))

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._size = 0

    def _weigh(self, value: Value) -> int:
        return self.size_of(value) if self.size_of else 1
