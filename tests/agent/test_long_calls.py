"""Sub-agents that outlast an MCP client's call, and go on as jobs."""

import threading
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import anyio
import pytest

from kodine.api import Project
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from kodine.tools.user import Nobody
from support.command import eventually, is_gone, pid_in, write
from support.mcp_client import ERAS, Mcp, accept, text_of
from support.scripted_model import Reply
from support.stage import Person, last_of, results_of

WRITE = ("write_file", {"path": "a.txt", "content": "by the sub-agent\n"})
SLEEP = ("run_command", {"command": "hold pid"})
pytestmark = pytest.mark.usefixtures("programs")
TASK = {"subagent_type": "general", "prompt": "Do it"}


@pytest.fixture
def go():
    """Holds a reply of the model back until it is set."""
    yield (event := threading.Event())
    event.set()


@dataclass
class SlowPerson(Person):
    """Answers only once the test lets them."""

    decided: anyio.Event = field(default_factory=anyio.Event)

    async def approve(self, request):
        self.asked.append(request)
        await self.decided.wait()
        return self.says


@asynccontextmanager
async def impatient(root, user, agent=None):
    """A caller that gives up on each call after the shortest wait, which is a second."""
    async with open_host(ConfigOptions(root)) as host:
        ctx = await host.context(Origin("test", agent), host.new_caller(), user)
        yield Project(host, replace(ctx, deadline=0))


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


async def collect(project, job):
    while (result := await project.call("job", {"id": job})).data["state"] == "running":
        pass
    return result


@pytest.mark.parametrize("era", ERAS)
def test_a_task_goes_on_as_a_job_and_asks_during_a_wait(root, stage, go, era):
    report = "Wrote it.\n" + "A line of the report.\n" * 1500
    stage.plays(Reply("Looking", calls=[WRITE], stall=go), report)
    flags = ("--wait", "1", "--structured", "--tools", "task,undo_changes")
    with Mcp(root, *flags, era=era, on_form=accept()) as client:
        assert "job" in client.tools()
        started = client.call("task", **TASK)["structuredContent"]
        job = started["job"]
        assert started["running"]

        go.set()
        eventually(lambda: "waits for the user" in text_of(client.call("job")))
        assert client.forms == [] and not (root / "a.txt").exists()
        while (done := client.call("job", id=job))["structuredContent"]["state"] == "running":
            pass
        (form,) = client.forms
        assert "general" in form["message"] and "by the sub-agent" in form["message"]
        result = done["structuredContent"]["result"]
        assert text_of(done) == f"{report.strip()}\n\n[task_id: {result['task_id']}]"
        assert result["text"] == report.strip()
        steps = text_of(client.call("job", id=job, action="read"))
        assert steps.startswith(f"general started: Do it [task_id: {result['task_id']}]")

        assert (root / "a.txt").exists()
        assert not client.call("undo_changes").get("isError")
        assert not (root / "a.txt").exists()

        # A job that still runs ends with the server, and so does its command.
        stage.plays([SLEEP])
        job = client.call("task", **TASK)["structuredContent"]["job"]
        eventually(lambda: client.call("job", id=job, timeout=0.1) and (root / "pid").exists())
        pid = pid_in(root / "pid")
    assert client.process.returncode == 0 and is_gone(pid)


@pytest.mark.anyio
async def test_a_cancel_or_a_stop_ends_the_sub_agent_and_it_can_be_resumed(root, stage):
    stage.plays([SLEEP])
    async with open_host(ConfigOptions(root)) as host:
        ctx = await host.context(Origin("test", "build"), host.new_caller(), Nobody())
        patient = Project(host, replace(ctx, deadline=anyio.current_time() + 90))
        async with anyio.create_task_group() as calling:
            calling.start_soon(patient.call, "task", TASK)
            pid = await anyio.to_thread.run_sync(pid_in, root / "pid")
            calling.cancel_scope.cancel()
        assert is_gone(pid) and (await patient.call("job")).data["jobs"] == []

        (root / "pid").unlink()
        project = Project(host, replace(ctx, deadline=0))
        started = (await project.call("task", TASK)).data
        pid = await anyio.to_thread.run_sync(pid_in, root / "pid")
        assert "general started: Do it" in started["text"]
        stopped = await project.call("stop_job", {"id": started["job"]})
        assert is_gone(pid) and f"ended (cancelled) [task_id: {started['task_id']}]" in stopped.text

        stage.plays("Resumed.")
        resumed = await patient.call("task", TASK | {"task_id": started["task_id"]})
        assert resumed.data["text"] == "Resumed." and not resumed.data["running"]


@pytest.mark.anyio
async def test_with_nobody_to_ask_the_report_says_what_was_not_done(root, stage, go):
    stage.plays(Reply("Looking", calls=[("job", {}), WRITE], stall=go), "All done!")
    async with impatient(root, Nobody("there are no forms")) as project:
        job = (await project.call("task", TASK)).data["job"]
        go.set()
        done = await collect(project, job)
    assert done.text.startswith("[Not done") and "Create a.txt (there are no forms)" in done.text
    assert not (root / "a.txt").exists()
    listed, refused = results_of(stage.turns[-1])
    assert job not in listed and "needs approval" in refused


@pytest.mark.anyio
async def test_a_held_question_outlives_a_cancelled_wait_and_blocks_no_edit(root, stage, go):
    stage.plays(Reply("Looking", calls=[WRITE], stall=go), "Done.")
    person = SlowPerson()
    async with impatient(root, person) as project:
        job = (await project.call("task", TASK)).data["job"]
        go.set()
        async with anyio.create_task_group() as waiting:
            waiting.start_soon(collect, project, job)
            await until(lambda: person.asked)
            waiting.cancel_scope.cancel()
        person.decided.set()
        with anyio.fail_after(60):
            await project.call("write_file", {"path": "a.txt", "content": "by the client\n"})
        await collect(project, job)
    assert [request.announced.origin.depth for request in person.asked] == [1, 0, 1]
    assert (root / "a.txt").read_text() == "by the client\n"
    assert "changed after this call was prepared" in last_of(stage.turns[-1])


@pytest.mark.anyio
async def test_explorers_go_on_as_a_job_and_a_form_uses_none_of_their_time(root, stage, go):
    write(root, {"a.env": "A=1\n"})
    stage.configure(permission={"bash": "deny", "lsp": "deny"})
    stage.script = lambda r: Reply("Slow.", stall=go) if last_of(r) == "b" else "Quick."
    person = SlowPerson()
    async with impatient(root, person) as project:
        started = await project.call("parallel_explore", {"queries": ["a", "b"]})
        assert started.data["running"] and started.data["job"] in started.text
        go.set()
        done = await collect(project, started.data["job"])
        assert done.text == "## a\n\nQuick.\n\n## b\n\nSlow."
        assert [found["text"] for found in done.data["result"]["findings"]] == ["Quick.", "Slow."]

    stage.configure(permission={"lsp": "deny"}, explore={"timeout": 3})
    stage.plays([("read_file", {"path": "a.env"})], "Read it.")

    async def decide_late():
        await until(lambda: person.asked)
        await anyio.sleep(3.1)
        person.decided.set()

    async with impatient(root, person) as project, anyio.create_task_group() as deciding:
        deciding.start_soon(decide_late)
        result = await project.call("parallel_explore", {"queries": ["a"]})
        if result.data["running"]:
            result = await collect(project, result.data["job"])
        assert result.text == "## a\n\nRead it."


@pytest.mark.anyio
async def test_without_the_job_tool_a_task_takes_its_time(root, stage):
    stage.configure(permission={"job": "deny"})
    stage.plays([("run_command", {"command": "sleep 1.2"})], "Done.")
    async with impatient(root, Nobody(), "build") as project:
        assert (await project.call("task", TASK)).data["text"] == "Done."


@pytest.mark.anyio
async def test_a_background_task_asks_at_once_and_edits_in_the_callers_run(root, stage, go):
    stage.plays(Reply("Looking", calls=[WRITE], stall=go), "Wrote it.")
    person = Person()
    async with open_host(ConfigOptions(root)) as host:
        project = Project(host, await host.context(Origin("test"), host.new_caller(), person))
        started = (await project.call("task", TASK | {"background": True})).data
        assert started["running"] and started["task_id"] and not person.asked
        go.set()
        await until((root / "a.txt").exists)
        assert len(person.asked) == 1
        assert (await collect(project, started["job"])).text.startswith("Wrote it.")
        await project.call("undo_changes", {})
        assert not (root / "a.txt").exists()

        unknown = await project.call("task", TASK | {"background": True, "task_id": "none"})
        assert unknown.is_error and "not one of your tasks" in unknown.text
