"""Work that goes on after the call that started it. No job outlives its host."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.storage import project_data
from kodine.workspace.saved_output import CommandOutput

MAX_BACKGROUND_JOBS = 32
_ENDED_JOBS_KEPT = 100

Work = Callable[[CommandOutput], Awaitable[ToolResult]]


class Job:
    def __init__(self, owner: str, title: str, output: CommandOutput) -> None:
        self.id, self.owner, self.title, self.output = output.id, owner, title, output
        self.is_handed_back = False
        self.shown_bytes = 0
        """How much of the output its caller has had."""
        self.ended = anyio.Event()
        self._started = anyio.current_time()
        self._scope = anyio.CancelScope()
        self._outcome: ToolResult | Exception | None = None

    @property
    def seconds(self) -> float:
        return anyio.current_time() - self._started

    @property
    def state(self) -> str:
        if not self.ended.is_set():
            return "running"
        return "stopped" if self._outcome is None else "finished"

    def result(self) -> ToolResult | None:
        """None unless it has finished. Raises what the work raised."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    async def run(self, work: Work) -> None:
        try:
            with self._scope:
                self._outcome = await work(self.output)
        except Exception as error:
            # It belongs to the call that collects the job. Raised here, it would end the host.
            self._outcome = error
        finally:
            self.output.close()
            self.ended.set()

    async def stop(self) -> None:
        self._scope.cancel()
        with anyio.CancelScope(shield=True):
            await self.ended.wait()


class Jobs:
    def __init__(self, root: Path, background: TaskGroup) -> None:
        self._root, self._background = root, background
        self._jobs: dict[str, Job] = {}
        self.test_turns: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)

    @property
    def output_folder(self) -> Path:
        return project_data(self._root) / "output"

    def start(self, owner: str, title: str, work: Work) -> Job:
        ended = [job for job in self._jobs.values() if job.ended.is_set()]
        for old in ended[:-_ENDED_JOBS_KEPT]:
            self.forget(old)
        job = Job(owner, title, CommandOutput(self.output_folder))
        self._background.start_soon(job.run, work)
        self._jobs[job.id] = job
        return job

    def check_room(self) -> None:
        if sum(not job.ended.is_set() for job in self._jobs.values()) >= MAX_BACKGROUND_JOBS:
            raise ToolError(
                f"{MAX_BACKGROUND_JOBS} commands are already running, so no more can start in "
                "the background. Stop one with the job tool."
            )

    def find(self, handle: str) -> Job | None:
        return self._jobs.get(handle)

    def owned_by(self, owner: str) -> list[Job]:
        return [job for job in self._jobs.values() if job.owner == owner and job.is_handed_back]

    def forget(self, job: Job) -> None:
        self._jobs.pop(job.id, None)
