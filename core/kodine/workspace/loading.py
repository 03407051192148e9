"""Runs work that imports a large library in a thread, one import at a time."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

import anyio

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

_MODULES_OF_A_LIBRARY = 200

IMPORT_LOCK = threading.RLock()
"""Threads that import the same libraries at once can deadlock, or see half a module."""


async def load(function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Calls `function` in a thread that holds the lock. A cancelled caller does not wait for it."""

    def call() -> _Result:
        with IMPORT_LOCK, _without_collection():
            return function(*arguments)

    return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A library's objects last as long as the process, so looking for garbage in them is waste."""
    was_enabled, module_count = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) - module_count > _MODULES_OF_A_LIBRARY:
            gc.freeze()
        if was_enabled:
            gc.enable()
