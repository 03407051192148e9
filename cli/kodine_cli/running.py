"""Runs a command's asynchronous body, so that a signal ends its children too."""

import gc
import sys
from collections.abc import Awaitable, Callable

import anyio

from kodine.config.options import ConfigOptions
from kodine.host import Host, open_host
from kodine.index.deadline import TimeLimits
from kodine.workspace.stdio import until_signalled
from kodine_cli.output import warn_of


def run_async(
    body: Callable[[], Awaitable[int | None]], wind_down: anyio.Event | None = None
) -> None:
    """Exits with what `body` returns, or with 128 plus the signal that stopped it."""
    gc.freeze()
    # A query makes many objects that last until it ends, and few cycles among them.
    gc.set_threshold(10_000)
    gc.enable()
    sys.exit(anyio.run(until_signalled, body, wind_down))


def run_on_host(
    options: ConfigOptions,
    body: Callable[[Host], Awaitable[int | None]],
    wind_down: anyio.Event | None = None,
    limits: TimeLimits | None = None,
) -> None:
    async def on_host() -> int | None:
        async with open_host(options, limits) as host:
            warn_of((await host.config.current()).warnings)
            return await body(host)

    run_async(on_host, wind_down)
