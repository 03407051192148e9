"""Work that goes on after the call that started it. No job outlives its host."""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.workspace.job_questions import AnswerT, JobQuestion
from kodine.workspace.recipient import mention
from kodine.workspace.saved_output import CommandOutput
from kodine.workspace.stopwatch import Stopwatch
from kodine.workspace.storage import project_data

MAX_BACKGROUND_JOBS = 32
UNATTENDED_SECONDS = 30 * 60
"""How long a job is held for a client that has no session to end."""
GRACE_SECONDS = 5 * 60
"""How long an abandoned job runs on, since its client may come back in a new session."""
_ENDED_JOBS_KEPT = 100
_NONE_IS_YOURS = "None of them is a job of yours, so run this in the foreground, or try later."

Work = Callable[[CommandOutput], Awaitable[ToolResult]]


class Job:
    """Any long work: a command, a test run or a sub-agent.

    The work writes its progress to `output`, may `ask` the user, and ends with a tool's result.
    """

    def __init__(self, owner: str, title: str, output: CommandOutput, depth: float) -> None:
        self.id, self.owner, self.title, self.output = output.id, owner, title, output
        self.depth = depth
        """Agents nested deeper than this cannot see it."""
        self.started = datetime.now(UTC)
        self.is_handed_back = False
        self.is_slow_command = False
        """Whether an agent meant to wait for this command, and did not ask for a job."""
        self.shown_bytes = 0
        """How much of the output its caller has had."""
        self.abandoned_at = math.inf
        """From this time of the event loop on, it has no client. Set it with `abandon_at`."""
        self.ended = anyio.Event()
        self._stopwatch = Stopwatch()
        self._questions: list[JobQuestion[Any]] = []
        self._news = anyio.Event()
        self._scope = anyio.CancelScope()
        self._outcome: ToolResult | Exception | None = None

    @property
    def seconds(self) -> float:
        """How long it has run, without the time in which it waited for the user."""
        return self._stopwatch.seconds

    @property
    def runs_agents(self) -> bool:
        return self.depth < math.inf

    @property
    def question(self) -> JobQuestion[Any] | None:
        """The oldest question that the user has yet to answer."""
        return next((question for question in self._questions if question.is_open), None)

    @property
    def state(self) -> str:
        if not self.ended.is_set():
            return "running"
        return "stopped" if self._outcome is None else "finished"

    @property
    def status(self) -> str:
        """The state, and what else a list of jobs should say."""
        if self.ended.is_set():
            return self.state
        if self.is_abandoned:
            return "running, but its client has left"
        return "running, but it waits for the user" if self.question else "running"

    @property
    def is_abandoned(self) -> bool:
        return self.abandoned_at <= anyio.current_time()

    def abandon_at(self, time: float) -> None:
        """The job stops by itself once the grace period after `time` is over."""
        self.abandoned_at = time
        self._scope.deadline = time + GRACE_SECONDS

    def result(self) -> ToolResult | None:
        """None unless it has finished. Raises what the work raised."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    async def ask(self, title: str, ask: Callable[[Any], Awaitable[AnswerT]]) -> AnswerT:
        """Has the call that waits for this job, now or next, put a question to its user."""
        question = JobQuestion(title, ask)
        self._questions.append(question)
        self._wake_waiters()
        try:
            with self._stopwatch.paused():
                return await question.answer()
        finally:
            self._questions.remove(question)

    async def needs_attention(self) -> None:
        """Returns once the job has ended or has a question."""
        while not (self.ended.is_set() or self.question):
            await self._news.wait()

    async def run(self, work: Work) -> None:
        try:
            with self._scope:
                self._outcome = await work(self.output)
            if self._scope.cancelled_caught and self.is_abandoned:
                self.output.add(b"\n[Stopped, as its client had left]\n")
        except Exception as error:
            # It belongs to the call that collects the job. Raised here, it would end the host.
            self._outcome = error
        finally:
            self.output.close()
            self.ended.set()
            self._wake_waiters()

    async def stop(self) -> None:
        self._scope.cancel()
        with anyio.CancelScope(shield=True):
            await self.ended.wait()

    def _wake_waiters(self) -> None:
        self._news.set()
        self._news = anyio.Event()


class Jobs:
    """The jobs of one working folder, whoever owns them."""

    def __init__(self, root: Path, background: TaskGroup) -> None:
        self._root, self._background = root, background
        self._jobs: dict[str, Job] = {}
        self.test_turns: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)

    @property
    def output_folder(self) -> Path:
        return project_data(self._root) / "output"

    def start(self, owner: str, title: str, work: Work, depth: float = math.inf) -> Job:
        """Starts the work at once.

        Work that runs sub-agents gives its caller's `depth`, which hides the job from them.
        One that stopped the job that it runs in would wait for its own end.
        """
        ended = [job for job in self._jobs.values() if job.ended.is_set()]
        for old in ended[:-_ENDED_JOBS_KEPT]:
            self.forget(old)
        job = Job(owner, title, CommandOutput(self.output_folder), depth)
        self._background.start_soon(job.run, work)
        self._jobs[job.id] = job
        return job

    @property
    def has_room(self) -> bool:
        """Whether one more job may be left running."""
        return len(self._running()) < MAX_BACKGROUND_JOBS

    async def make_room(self, owner: str) -> None:
        """Stops an abandoned job if that is needed for one more. Raises ToolError if none is."""
        while len(running := self._running()) >= MAX_BACKGROUND_JOBS:
            oldest = min(running, key=lambda job: job.abandoned_at)
            if not oldest.is_abandoned:
                own = any(job.owner == owner and job.is_handed_back for job in running)
                advice = f"Stop one with {mention('stop_job')}." if own else _NONE_IS_YOURS
                raise ToolError(
                    f"{MAX_BACKGROUND_JOBS} commands are already running, so no more can start in "
                    f"the background. {advice}"
                )
            await oldest.stop()

    def abandon(self, owner: str, after: float = 0) -> None:
        """Counts the owner's jobs as having no client, from `after` seconds on."""
        for job in self._running():
            if job.owner == owner:
                job.abandon_at(anyio.current_time() + after)

    def find(self, handle: str, depth: int = 0) -> Job | None:
        """Whoever asks for a job by its id still wants it, even if its owner has left."""
        job = self._jobs.get(handle)
        if job is None or depth > job.depth:
            return None
        job.abandon_at(max(job.abandoned_at, anyio.current_time() + UNATTENDED_SECONDS))
        return job

    def owned_by(self, owner: str) -> list[Job]:
        return [job for job in self._jobs.values() if job.owner == owner and job.is_handed_back]

    def abandoned(self) -> list[Job]:
        """The running jobs that have no client. Anyone may see and stop them."""
        return [job for job in self._running() if job.is_abandoned and job.is_handed_back]

    def visible_to(self, owner: str, depth: int) -> list[Job]:
        """The owner's jobs, and then the abandoned ones, for a caller nested `depth` deep."""
        jobs = dict.fromkeys([*self.owned_by(owner), *self.abandoned()])
        return [job for job in jobs if depth <= job.depth]

    def forget(self, job: Job) -> None:
        self._jobs.pop(job.id, None)

    def _running(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.ended.is_set()]
