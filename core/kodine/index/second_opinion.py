"""Asks jedi about Python names that the resolver cannot place.

Its process lives for one question, so it costs no memory in between and a deadline can kill it.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import anyio

from kodine.index.navigation.answers import Place
from kodine.index.workers.parent import WorkerError, start_worker
from kodine.storage import cache_home

_SITE_SECONDS = 15

logger = logging.getLogger(__name__)


class Site(NamedTuple):
    path: str
    line: int
    column: int


def is_available(path: str) -> bool:
    return path.endswith((".py", ".pyi", ".pyw"))


async def definitions(root: Path, sites: Sequence[Site], seconds: float) -> list[list[Place]]:
    """For as many of the sites as time allows, in order. Paths outside the root are absolute."""
    answers: list[list[Place]] = []
    with anyio.move_on_after(seconds):
        try:
            async with start_worker("jedi_oracle") as worker:
                await worker.send((str(root), str(cache_home() / "jedi"), list(map(tuple, sites))))
                for _ in sites:
                    with anyio.fail_after(_SITE_SECONDS):
                        answers.append(await worker.receive())
        except (TimeoutError, WorkerError) as error:
            logger.info("jedi gave up after %d of %d sites: %r", len(answers), len(sites), error)
    return answers
