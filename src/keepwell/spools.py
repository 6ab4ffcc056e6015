"""Lists that wait in a temporary file, so that work on a whole scope holds only a few items in memory."""

import pickle
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar, overload

T = TypeVar("T")

_BATCH = 100
_IN_MEMORY_BYTES = 256 * 1024


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


class SpoolFile:
    """A file that spools can share. It has no name, so only this process can have written what it unpickles."""

    def __init__(self) -> None:
        self._file, self._lock = SpooledTemporaryFile(_IN_MEMORY_BYTES), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, value: object) -> int:
        with self._lock:
            position = self._file.seek(0, SEEK_END)
            self._file.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        return position

    def get(self, position: int) -> Any:
        with self._lock:
            self._file.seek(position)
            return pickle.load(self._file)


class Spool(Sequence[T]):
    """A list that cannot be changed. The items are taken at once, and each reading gives copies of them."""

    def __init__(self, items: Iterable[T] = (), file: SpoolFile | None = None) -> None:
        self._file, self._positions, self._length = file or SpoolFile(), list[int](), 0
        for batch in batched(items, _BATCH):
            self._positions.append(self._file.put(batch))
            self._length += len(batch)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return (item for position in self._positions for item in self._file.get(position))

    def __reversed__(self) -> Iterator[T]:
        return (item for position in reversed(self._positions) for item in reversed(self._file.get(position)))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return list(islice(self, *index.indices(self._length)))
        batch, place = divmod(range(self._length)[index], _BATCH)
        item: T = self._file.get(self._positions[batch])[place]
        return item

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spool | list | tuple) and list(self) == list(other)
