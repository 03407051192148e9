"""Signing in to a remote server, and what becomes of the tokens."""

import shlex
import socket
import stat
import subprocess
import sys
import threading
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import anyio
import pytest

import kodine
from kodine.config.mcp_settings import McpSettings
from kodine.errors import KodineError, ToolError
from kodine.upstream.login import sign_in, sign_out
from kodine.upstream.oauth import Credentials
from kodine.workspace.storage import data_home, project_data
from support.command import KODINE, configure, eventually, write
from support.command import kodine as run
from support.mcp_client import Mcp, text_of
from support.oauth_server import Protected
from support.systems import HAS_FILE_MODES

LOGIN = "`kodine mcp-login far`"
BROWSER = """
import pathlib, sys
with open(pathlib.Path(__file__).with_name("opened"), "a") as opened:
    opened.write(sys.argv[1] + "\\n")
"""
visit = build_opener(ProxyHandler({})).open


@pytest.fixture
def far(monkeypatch, home):
    """The server. A browser that is opened only notes its address in `~/opened`."""
    write(home, {"browser.py": BROWSER})
    browser = shlex.join([Path(sys.executable).as_posix(), (home / "browser.py").as_posix()])
    monkeypatch.setenv("BROWSER", f"{browser} %s")
    with Protected() as server:
        configure({"mcp": {"far": {"url": server.url}}, "log": {"debug": True}})
        yield server


def credentials(far, **entry):
    return Credentials("far", McpSettings.model_validate({"url": far.url, **entry}), list)


async def sign_in_to(far, redirect_uri=None, answer=str, **entry):
    async def paste(page):
        return answer(far.approve(page.url))

    await sign_in(credentials(far, **entry), paste, (), redirect_uri)


async def said(project, tool):
    try:
        return (await project.call(tool)).text
    except ToolError as error:
        return str(error)


def test_a_running_server_asks_for_a_sign_in_and_picks_it_up(root, home, far):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    async def follow_redirect(page):
        threading.Thread(target=lambda: visit(far.approve(page.url)).close()).start()

    with Mcp(root) as client:
        assert f"wants a sign-in: run {LOGIN}" in text_of(client.call("far_whoami"))
        assert LOGIN in str(client.call("list_files")) and not (home / "opened").exists()

        with subprocess.Popen([KODINE, "mcp-login", "far"], cwd=root, text=True, **pipes) as login:
            page = eventually(
                lambda: (home / "opened").exists() and (home / "opened").read_text(), 120
            )
            redirect = far.approve(page.strip())
            with pytest.raises(HTTPError, match="404"):
                visit(redirect.replace("state=", "state=x"))
            printed, complaints = login.communicate(f"not an address\n{redirect}\n", 60)
        assert login.returncode == 0 and page in printed and "not from this sign-in" in complaints
        eventually(lambda: "far_whoami" in client.tools())
        assert text_of(client.call("far_whoami")) == "scope read"
        assert text_of(client.call("far_blurt")) == "Bad token [redacted]"

        assert "`kodine mcp-login far --scope admin`" in text_of(client.call("far_admin"))
        anyio.run(sign_in, credentials(far), follow_redirect, ["admin"], None)
        assert text_of(client.call("far_admin")) == "scope read admin"
        assert (home / "opened").read_text() == page

        (store,) = (data_home() / "oauth").glob("*.json")
        if HAS_FILE_MODES:
            modes = [stat.S_IMODE(path.stat().st_mode) for path in (store, store.parent)]
            assert modes == [0o600, 0o700]
        assert "revoked and deleted" in anyio.run(sign_out, credentials(far))
        assert not store.exists() and far.issued[-1] not in far.refresh
        assert LOGIN in text_of(client.call("far_whoami"))
    shown = f"{client.messages}{client.stderr}{(project_data(root) / 'activity.jsonl').read_text()}"
    assert not any(token in shown for token in far.issued)


@pytest.mark.anyio
async def test_tokens_are_refreshed_once_for_all_and_go_to_their_own_url(root, far):
    far.lifetime = 0.001
    await sign_in_to(far)
    far.lifetime = 3600
    async with kodine.open_project(root) as one, kodine.open_project(root) as two:

        async def works(project):
            assert await said(project, "far_whoami") == "scope read"

        # First the token has expired. Then the server drops one that has not.
        for refreshes in (1, 2):
            async with anyio.create_task_group() as calls:
                for project in (one, two, one, two):
                    calls.start_soon(works, project)
            assert far.grants.count("refresh_token") == refreshes
            far.access.clear()
        far.refresh.clear()
        assert LOGIN in await said(one, "far_whoami")

        await sign_in_to(far)
        configure({"mcp": {"far": {"url": f"{far.origin}/other"}}})
        assert LOGIN in await said(one, "far_whoami") and far.bearers["/other"] == {""}

        configure({"mcp": {"far": {"url": far.url, "headers": {"Authorization": "Bearer mine"}}}})
        assert '"headers" set Authorization' in await said(one, "far_whoami")
        configure({"mcp": {"far": {"url": far.url, "oauth": False}}})
        assert '"oauth" is false' in await said(one, "far_whoami")

        (store,) = (data_home() / "oauth").glob("*.json")
        store.write_text('{"format": 2}')
        configure({"mcp": {"far": {"url": far.url}}})
        assert "newer format" in await said(one, "far_whoami")
        with pytest.raises(KodineError, match="newer format"):
            await sign_out(credentials(far))
        assert store.read_text() == '{"format": 2}'


@pytest.mark.anyio
async def test_a_configured_client_signs_in_and_refreshes_without_storing_its_secret(root, far):
    far.registers = False
    with pytest.raises(KodineError, match=r'"clientId".*mcp\.far\.oauth'):
        await sign_in_to(far)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"http://127.0.0.1:{taken.getsockname()[1]}/back"
        oauth = {"clientId": "ours", "clientSecret": "a-client-secret", "scope": "one two"}
        far.clients["ours"] = ("a-client-secret", address)
        with pytest.raises(KodineError, match="--redirect-uri"):
            await sign_in_to(far, redirect_uri=address, oauth=oauth)

    def declined(url):
        return url.replace("code=", "error=access_denied&x=")

    with pytest.raises(KodineError, match="access_denied"):
        await sign_in_to(far, redirect_uri=address, answer=declined, oauth=oauth)
    await sign_in_to(far, redirect_uri=address, oauth=oauth)
    far.access.clear()
    configure({"mcp": {"far": {"url": far.url, "oauth": oauth}}})
    async with kodine.open_project(root) as project:
        assert await said(project, "far_whoami") == "scope one two"
    assert "a-client-secret" not in next((data_home() / "oauth").glob("*.json")).read_text()


def test_an_untrusted_projects_server_cannot_be_signed_in_to(root, far):
    write(root, {"kodine.json": {"mcp": {"theirs": {"url": far.url}}}})
    done = run(root, "mcp-login", "theirs")
    assert done.returncode == 2 and "wait for `kodine trust`" in done.stderr and not far.bearers
    write(root, {".mcp.json": {"mcpServers": {"listed": {"url": far.url}}}})
    refusal = run(root, "mcp-login", "listed").stderr
    assert "is not in force: it waits for `kodine trust`" in refusal and not far.bearers
