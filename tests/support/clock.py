"""A clock for the index that lets a test act at an exact point of a query."""

from contextlib import asynccontextmanager

from kodine.api import Project
from kodine.config.options import ConfigOptions
from kodine.events import Origin, ignore_events
from kodine.host import open_host
from kodine.index.deadline import TimeLimits
from kodine.tools.user import Nobody

LIMIT = 1000
"""The seconds of every limit, and of the grace. No real wait comes near it."""


class Clock:
    """It stands still, counts its readings, and runs `action` before the reading numbered `at`."""

    def __init__(self):
        self.now, self.readings, self.at, self.action = 0, 0, None, None

    def __call__(self):
        self.readings += 1
        if self.readings == self.at:
            self.action()
        return self.now

    def before_reading(self, number, action):
        """The next reading has the number 1."""
        self.at, self.action = self.readings + number, action

    def advance(self, seconds):
        self.now += seconds


@asynccontextmanager
async def open_clocked(
    root, clock, user=None, agent="build", after_write=LIMIT, emit=ignore_events
):
    """Gives the project and its host."""
    limits = TimeLimits(LIMIT, LIMIT, after_write, clock, optional=LIMIT / 10)
    async with open_host(ConfigOptions(root), limits) as host:
        origin, caller = Origin("test", agent), host.new_caller()
        context = await host.context(origin, caller, user or Nobody(), emit)
        yield Project(host, context), host
