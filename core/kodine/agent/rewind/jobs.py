"""Brings a conversation's jobs in line with a rewind."""

from collections.abc import Sequence
from datetime import datetime

from kodine.agent.records import Entry
from kodine.agent.rewind.turns import PastTurn, past_turns
from kodine.tools.base import Context
from kodine.workspace.jobs import Job
from kodine.workspace.text import fenced, some


async def settle_jobs(
    entries: Sequence[Entry], position: int, has_files: bool, ctx: Context
) -> list[str]:
    """Deals with the jobs after the entries from `position` on were set aside. Returns a report.

    The model no longer knows the jobs of those turns, so it does not hear of their end. If the
    files went back, these jobs are stopped, since they could write them again.
    """
    turns = [turn for turn in past_turns(entries) if turn.position >= position]
    jobs, unheard = ctx.jobs.owned_by(ctx.caller.id), ctx.caller.inbox.jobs
    rewound = [job for job in jobs if turns and _began_since(job, turns[0])]
    unheard[:] = [job for job in unheard if job not in rewound]
    for job in jobs:
        # The news that an earlier job has ended may be among the entries that were set aside.
        is_named = any(job.id in entry.message.text for entry in entries[position:])
        if is_named and job not in rewound and job not in unheard:
            unheard.append(job)

    report = []
    if stopped := [job for job in rewound if has_files and job.state == "running"]:
        for job in stopped:
            await job.stop()
        report += ["These jobs of the rewound turns were stopped:", _titles(stopped)]
    if running := [job for job in jobs if job.state == "running"]:
        report += ["These jobs are still running, and may change files:", _titles(running)]
    return report


def _began_since(job: Job, turn: PastTurn) -> bool:
    # A turn of format 1 is older than any job, since no job outlives its process.
    return turn.checkpoint is None or job.started >= datetime.fromisoformat(turn.checkpoint.time)


def _titles(jobs: Sequence[Job]) -> str:
    return fenced(some([job.title for job in jobs]))
