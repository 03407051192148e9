import os
import signal
import sys
import tracemalloc
from pathlib import Path

import anyio
import pytest

from support.command import configure, eventually, git, is_gone, kodine, pid_in, write
from support.mcp_client import Mcp, text_of
from support.systems import linux_only, needs_bash, needs_posix, needs_shebangs, needs_signals

pytestmark = pytest.mark.anyio
SLEEPER = "sh -c 'echo $$ > pid; exec sleep 99'"
# test_other_shells.py has the like of these tests for Windows, where `$$` is no process id.
needs_posix_ids = needs_posix("a shell whose process ids are the system's")
UNTIL_STARTED = "until [ -s pid ]; do sleep 0.01; done"


async def run(project, command, **more):
    return await project.call("run_command", {"command": command, **more})


@needs_bash
async def test_both_streams_arrive_in_order_with_the_exit_code(project):
    result = await run(project, "echo a; echo b >&2; echo c; exit 3")
    assert (result.text, result.is_error) == ("a\nb\nc\n[Exit code 3]", True)
    assert (result.data["exit_code"], result.data["output"]) == (3, "a\nb\nc\n")


@needs_signals
async def test_a_signal_is_named(project):
    assert (await run(project, "kill -9 $$")).text == "[Ended by signal 9]"


async def test_working_dir(project, root):
    (root / "a b").mkdir()
    assert not (await run(project, "echo x > made", working_dir="a b")).is_error
    assert (root / "a b/made").exists()
    assert "is not a folder" in (await run(project, "pwd", working_dir="none")).text


@pytest.mark.parametrize("command", ["", "  ", "echo \0", "echo " + "x" * 100_000], ids=len)
async def test_impossible_commands_are_refused(project, command):
    assert "1 to 100,000 characters" in (await run(project, command)).text


@needs_posix("/dev/tty")
async def test_nothing_waits_for_a_person(project, root, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "sleep 99 #")
    git(root, "init")
    commit = await run(project, "git -c user.name=t -c user.email=t@t commit --allow-empty")
    assert commit.data["exit_code"] == 1
    assert (await run(project, "cat")).data["exit_code"] == 0
    assert (await run(project, "read answer < /dev/tty")).data["exit_code"] == 1


@needs_bash
def test_protocol_input_is_never_consumed(root):
    with Mcp(root, "--agent", "build") as client:
        arguments = {"command": "touch started; cat; until [ -e go ]; do sleep 0.01; done; cat"}
        pending = client.begin("tools/call", {"name": "run_command", "arguments": arguments})
        eventually((root / "started").exists)
        assert client.request("ping") == {}
        (root / "go").touch()
        assert text_of(pending.result()) == "[Exit code 0]"


@pytest.mark.parametrize(
    "sleeper",
    [SLEEPER, f"timeout 99 {SLEEPER}", f"setsid -w {SLEEPER}", f"(trap '' TERM; {SLEEPER})"],
)
@linux_only("setsid and timeout")
async def test_a_timeout_keeps_the_output_and_ends_every_process(project, root, sleeper):
    result = await run(project, f"echo hi; {sleeper} | cat", timeout=1)
    assert result.text.startswith("hi\n") and "[Timed out after 1 s" in result.text
    assert result.is_error and result.data["timed_out"]
    assert is_gone(pid_in(root / "pid"))


@needs_posix_ids
async def test_cancelling_ends_every_process(project, root):
    async with anyio.create_task_group() as calls:
        calls.start_soon(run, project, f"{SLEEPER} | cat")
        pid = await anyio.to_thread.run_sync(pid_in, root / "pid")
        calls.cancel_scope.cancel()
    assert is_gone(pid)


@pytest.mark.parametrize("ending", ["cancel", "close", "SIGTERM", "SIGKILL"])
@linux_only("setsid and timeout")
def test_progress_is_sent_and_no_process_outlives_the_call(root, ending):
    with Mcp(root, "--agent", "build") as client:
        arguments = {"command": f"echo one; echo two; timeout 99 {SLEEPER} | cat", "timeout": 99}
        call = {"name": "run_command", "arguments": arguments, "_meta": {"progressToken": 1}}
        pending = client.begin("tools/call", call)
        pid = pid_in(root / "pid")
        if ending == "cancel":
            eventually(
                lambda: "two" in [p["message"] for p in client.received("notifications/progress")]
            )
            client.notify("notifications/cancelled", {"requestId": pending.id})
        elif ending == "close":
            client.close()
        else:
            client.process.send_signal(getattr(signal, ending))
        eventually(lambda: is_gone(pid))


@needs_posix_ids
async def test_the_call_ends_with_the_shell_and_not_with_the_pipe(project, root):
    result = await run(project, f"{SLEEPER} & {UNTIL_STARTED}; echo ok")
    assert result.text.startswith("ok\n[Exit code 0. Processes that it left running were stopped")
    assert is_gone(pid_in(root / "pid"))


@linux_only("setsid and timeout")
async def test_a_daemon_that_detached_itself_is_left_alone(project, root):
    result = await run(project, f"setsid {SLEEPER} & {UNTIL_STARTED}; echo ok")
    pid = pid_in(root / "pid")
    assert not is_gone(pid)
    os.kill(pid, signal.SIGKILL)
    assert result.text == "ok\n[Exit code 0]"


@needs_bash
async def test_a_flood_is_cut_in_the_middle_and_never_held(project, home):
    await run(project, "true")
    tracemalloc.start()
    result = await run(project, "echo first; yes | head -c 500000000; echo last", timeout=120)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.data["output"].startswith("first\n") and result.data["output"].endswith("last\n")
    assert "499,970,011 bytes omitted" in result.text and "first 20 MB" in result.text
    assert len(result.text) < 31_000 and peak < 20_000_000
    assert [path.stat().st_size for path in home.rglob("output/*.log")] == [20_000_000]


@needs_bash
async def test_invalid_bytes_are_replaced_and_colours_dropped(project):
    result = await run(project, r"printf 'a\377b \033[31mred\033[0m'")
    assert result.data["output"] == "a\ufffdb red"


@needs_shebangs
def test_our_virtualenv_does_not_shadow_the_projects(root, monkeypatch):
    write(root, {"own/bin/python": "#!/bin/sh\necho theirs $VIRTUAL_ENV"})
    (root / "own/bin/python").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path(sys.prefix, 'bin')}:{root}/own/bin:{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    done = kodine(root, "call", "run_command", "command=python", "--agent", "build")
    assert done.stdout == "theirs\n[Exit code 0]\n"


@needs_posix("/bin/sh")
async def test_shell_settings(project, root):
    configure({"shell": {"env_file": "my vars", "program": "/bin/sh", "timeout": 0.9}})
    assert "which is missing" in (await run(project, "true")).text
    write(root, {"my vars": "GREETING='a b'\n"})
    result = await run(project, "printenv GREETING; echo $0; sleep 99")
    assert result.text.startswith("a b\n/bin/sh\n") and "after 0.9 s" in result.text
    configure({"shell": {"program": "/no/shell"}})
    assert "Could not start /no/shell" in (await run(project, "true")).text
