"""A list that forks of this process can add to."""

import os
import pickle
import tempfile
import threading
from io import BytesIO
from typing import Generic, TypeVar

from .child import CAN_FORK

T = TypeVar("T")


class Journal(Generic[T]):
    def __init__(self, folder: str) -> None:
        self._file = tempfile.TemporaryFile("ab+", buffering=0, dir=folder)  # noqa: SIM115
        self._entries: list[T] = []
        self._read = 0
        self._lock = threading.RLock()

    def add(self, entry: T) -> None:
        if not CAN_FORK:
            self._entries.append(entry)
        elif entry not in self.entries():
            self._file.write(pickle.dumps(entry))

    def entries(self) -> list[T]:
        if (size := os.fstat(self.fileno()).st_size) > self._read:
            with self._lock:
                data = BytesIO(os.pread(self.fileno(), max(size - self._read, 0), self._read))
                while data.tell() < len(data.getbuffer()):
                    self._entries.append(pickle.load(data))
                self._read += data.tell()
        return self._entries

    def fileno(self) -> int:
        return self._file.fileno()

    def __del__(self) -> None:
        self._file.close()
