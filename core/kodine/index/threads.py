"""Runs blocking work that calls back into the event loop, so that cancelling it always ends it."""

import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
from anyio import from_thread, to_thread

ResultT = TypeVar("ResultT")


async def run_in_thread(work: Callable[[], ResultT], limiter: anyio.CapacityLimiter) -> ResultT:
    """Runs `work`, which may use `call_loop`.

    `limiter` must not be the default one. What `work` asks of the loop needs threads from that,
    and would wait for ever if all of them were held by such work.
    """
    with anyio.CancelScope() as scope:
        try:
            result = await to_thread.run_sync(work, limiter=limiter)
        except anyio.get_cancelled_exc_class():
            # When asyncio itself cancels the task, no scope tells the thread to stop.
            scope.cancel()
            raise
    return result


def call_loop(function: Callable[[], Awaitable[ResultT]]) -> ResultT:
    """Awaits `function` in the event loop, from a thread that `run_in_thread` started."""

    async def unless_cancelled() -> ResultT:
        # AnyIO does not cancel a task that joins a scope after the scope was cancelled, and that
        # task's first checkpoint spins for ever. Only in the loop can this be tested with no race.
        if anyio.current_effective_deadline() == -math.inf:
            raise anyio.get_cancelled_exc_class()
        return await function()

    try:
        return from_thread.run(unless_cancelled)
    finally:
        # A cancellation that crosses threads loses the mark by which its scope would catch it.
        from_thread.check_cancelled()
