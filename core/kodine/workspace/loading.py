"""Runs work that imports a large library in a thread, one import at a time."""

import asyncio
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

_MODULES_OF_A_LIBRARY = 200

_IMPORT_LOCK = threading.Lock()
"""Threads that import the same libraries at once can deadlock, or see half a module."""


async def load(function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Calls `function` in a thread that holds the lock. A cancelled caller does not wait for it."""
    future: Future[_Result] = Future()

    def call() -> None:
        with _IMPORT_LOCK:
            if not future.set_running_or_notify_cancel():
                return
            try:
                with _without_collection():
                    result = function(*arguments)
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(result)

    # Python waits at exit for anyio's threads, so Ctrl+C would take as long as the import.
    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(future)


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
