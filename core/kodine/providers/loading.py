"""Runs work that imports a large library in a thread, one import at a time."""

import threading
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

IMPORT_LOCK = threading.RLock()
"""Threads that import the same libraries at once can deadlock, or see half a module."""


async def load(function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Calls `function` in a thread that holds the lock. A cancelled caller does not wait for it."""

    def call() -> _Result:
        with IMPORT_LOCK:
            return function(*arguments)

    return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
