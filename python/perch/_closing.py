"""Closing, for the objects that hold a handle or a runtime."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from types import TracebackType
from typing import NoReturn, Self

from perch import _native
from perch.errors import InvalidError, UnsupportedError


def is_failure(error: BaseException | None) -> bool:
    return error is not None and not (isinstance(error, SystemExit) and not error.code)


def failing_exit() -> SystemExit | None:
    """The `sys.exit(1)` that is passing through the caller's `finally`, if one is."""
    error = sys.exception()
    return error if isinstance(error, SystemExit) and is_failure(error) else None


class Closing(ABC):
    @abstractmethod
    def close(self, error: BaseException | None = None) -> None:
        """With a group, `error` makes the other ranks fail with it, and none is waited for."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close(error if is_failure(error) else None)

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError(
            f"a {type(self).__name__} cannot be copied or sent to another process; open one there"
        )


class HandleOwner(Closing):
    _noun: str
    _open_handle: _native.Handle | None  # None once it is closed

    @property
    def _handle(self) -> _native.Handle:
        handle = self._open_handle
        if handle is None:
            raise InvalidError(f"the {self._noun} is closed")
        return handle
