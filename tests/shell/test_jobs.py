import os
from dataclasses import replace

import anyio
import jsonschema
import pytest

from kodine import open_project
from kodine.api import Project
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from kodine.tools.user import Nobody
from support.command import configure, eventually, is_gone, kodine, pid_in, write
from support.mcp_client import Mcp
from support.systems import HAS_FILE_MODES, needs_bash, needs_program

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("programs")]
SERVER = "hold pid"
GATED = "echo early; until [ -e go ]; do sleep 0.01; done; echo late"


@pytest.fixture
async def new_client(root):
    """Makes callers of one host that give up on a call after half a second."""
    async with open_host(ConfigOptions.checked(root, None, False)) as host:

        async def make():
            ctx = await host.context(Origin("test", "build"), host.new_caller(), Nobody("test"))
            return Project(host, replace(ctx, deadline=0))

        yield make


async def start(project, command, **more):
    result = await project.call("run_command", {"command": command, "background": True, **more})
    assert result.data["running"] and result.data["job"] in result.text
    return result.data["job"]


async def collect(project, job):
    while (result := await project.call("job", {"id": job})).data["state"] == "running":
        pass
    return result


async def test_a_background_job_can_be_listed_read_and_stopped(project, root):
    configure({"shell": {"timeout": 0.1}})
    job = await start(project, SERVER)
    pid = pid_in(root / "pid")
    assert (await project.call("job")).text == f"{job} running: {SERVER}"
    read = {"id": job, "action": "read"}
    while "\n" not in (page := await project.call("job", read)).data["output"]:
        await anyio.sleep(0.01)
    assert (page.data["output"], page.data["next_offset"]) == ("up\n", 3)
    assert (await project.call("job", {"id": job, "action": "stop"})).data["state"] == "stopped"
    assert is_gone(pid)
    assert (await project.call("job", {"id": job})).data["state"] == "stopped"


@needs_bash
async def test_waiting_gives_only_new_output_and_cancelling_it_keeps_the_job(project, root):
    arguments = {"command": f"{GATED}; sleep 99", "background": True}
    started = (await project.call("run_command", arguments)).data
    job, seen = started["job"], started["output"]
    with anyio.move_on_after(0.1):
        await project.call("job", {"id": job})
    (root / "go").touch()
    while "late" not in seen:
        seen += (await project.call("job", {"id": job, "timeout": 0.05})).data["output"]
    assert seen == "early\nlate\n"


async def test_a_background_timeout_holds(project):
    result = await collect(project, await start(project, "sleep 99", timeout=1))
    assert result.is_error and result.data["result"]["timed_out"]


@needs_bash
async def test_a_long_command_is_handed_back_before_the_client_gives_up(new_client, root):
    client = await new_client()
    first = await client.call("run_command", {"command": f"{GATED}; exit 4"})
    assert first.data["running"] and first.data["exit_code"] is None
    waited = await client.call("job", {"id": first.data["job"], "timeout": 600})
    assert waited.data["state"] == "running"
    (root / "go").touch()
    result = await collect(client, first.data["job"])
    assert (result.text, result.is_error) == ("early\nlate\n[Exit code 4]", True)


@needs_bash
@needs_program("make")
async def test_a_long_test_run_is_collected_later(new_client, root):
    write(root, {"Makefile": f"test:\n\t@{GATED}; echo '1 failed, 2 passed in 9.1s'; exit 1\n"})
    client = await new_client()
    first = await client.call("run_tests")
    assert (first.data["status"], first.data["passed"]) == ("RUNNING", None)
    (root / "go").touch()
    result = await collect(client, first.data["job"])
    assert result.text.startswith("FAILED") and result.data["result"]["passed"] == 2


async def test_callers_list_only_their_own_jobs_and_a_handle_is_enough(new_client):
    owner, other = await new_client(), await new_client()
    job = await start(owner, "sleep 99")
    assert (await other.call("job")).text.startswith("No jobs are listed")
    assert (await other.call("job", {"id": job, "action": "stop"})).data["state"] == "stopped"


async def test_background_jobs_have_a_limit(project):
    async with anyio.create_task_group() as calls:
        for _ in range(32):
            calls.start_soon(start, project, "sleep 99")
    refused = await project.call("run_command", {"command": "true", "background": True})
    assert refused.is_error and "32 commands are already running" in refused.text


async def test_closing_the_project_ends_its_jobs(root):
    async with open_project(root, agent="build") as project:
        await start(project, SERVER)
        pid = pid_in(root / "pid")
    assert is_gone(pid)


def test_results_fit_their_schemas_and_no_job_survives_a_kill(root):
    with Mcp(root, "--agent", "build", "--structured", era="stateless") as client:
        tools = client.tools()

        def call(tool, **arguments):
            data = client.call(tool, **arguments)["structuredContent"]
            jsonschema.validate(data, tools[tool]["outputSchema"])
            return data

        job = call("run_command", command=SERVER, background=True)["job"]
        assert call("job")["jobs"] == [{"id": job, "state": "running", "title": SERVER}]
        assert call("job", id=job, timeout=0)["state"] == "running"
        configure({"tests": {"command": "echo 1 passed"}})
        assert call("run_tests")["status"] == "PASSED"
        pid = pid_in(root / "pid")
        client.process.kill()
        eventually(lambda: is_gone(pid))


def test_a_one_shot_call_refuses_background_work(root):
    done = kodine(root, "call", "run_command", "command=touch a", "background=true", "--yes")
    assert done.returncode == 1 and "exits after this call" in done.stderr
    assert not (root / "a").exists()


@pytest.mark.parametrize(
    "text", ["".join(f"{n} é\n" for n in range(20_000)), "a" + "€" * 40_000], ids=len
)
async def test_cut_output_is_paged_whole_even_after_a_restart(root, text):
    write(root, {"long.txt": text})
    async with open_project(root, agent="build") as project:
        job = (await project.call("run_command", {"command": "cat long.txt"})).data["job"]
    pages, offset = [], 0
    async with open_project(root, agent="build") as project:
        while offset is not None:
            page = await project.call("job", {"id": job, "action": "read", "offset": offset})
            pages.append(page.data["output"])
            offset = page.data["next_offset"]
        beyond = await project.call("job", {"id": job, "action": "read", "offset": 10**30})
    assert "".join(pages) == text and "past the end" in beyond.text


async def test_old_output_is_pruned(project, home):
    await project.call("run_command", {"command": "seq 20000"})
    [old] = home.rglob("output/*.log")
    assert old.stat().st_mode & 0o777 == 0o600 or not HAS_FILE_MODES
    os.utime(old, (0, 0))
    await project.call("run_command", {"command": "seq 20000"})
    [new] = home.rglob("output/*.log")
    assert new != old
    write(new.parent, {f"{n}.log": "" for n in range(150)})
    await project.call("run_command", {"command": "seq 20000"})
    assert len(list(new.parent.iterdir())) == 100


async def test_output_that_cannot_be_saved_is_still_shown(project, home):
    await project.call("run_command", {"command": "seq 20000"})
    [saved] = home.rglob("output/*.log")
    saved.unlink()
    saved.parent.rmdir()
    saved.parent.touch()
    result = await project.call("run_command", {"command": "seq 20000"})
    assert "20000\n[Exit code 0. The output could not be saved" in result.text


@pytest.mark.parametrize("action", ["wait", "read", "stop"])
@pytest.mark.parametrize("handle", ["0" * 20, "../activity", "\0"])
async def test_unknown_handles(project, handle, action):
    assert "There is no job" in (await project.call("job", {"id": handle, "action": action})).text


async def test_job_is_not_listed_where_nothing_can_start_one(root):
    async with open_project(root, agent="explore") as project:
        assert "job" not in await project.tools()


async def test_an_abandoned_job_ends_by_itself_unless_somebody_uses_its_id(root, monkeypatch):
    monkeypatch.setattr("kodine.workspace.jobs.GRACE_SECONDS", 1)
    async with open_host(ConfigOptions.checked(root, None, False)) as host:
        ctx = await host.context(Origin("test", "build"), host.new_caller(), Nobody("test"))
        project = Project(host, ctx)
        wanted, left = await start(project, "sleep 99"), await start(project, SERVER)
        pid = pid_in(root / "pid")
        host.jobs.abandon(ctx.caller.id)
        host.jobs.find(wanted)
        with anyio.fail_after(30):
            await host.jobs.abandoned()[0].ended.wait()
        assert is_gone(pid)
        assert "as its client had left" in (await project.call("job", {"id": left})).text
        assert (await project.call("job", {"id": wanted, "timeout": 0})).data["state"] == "running"
