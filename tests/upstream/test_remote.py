"""A second Kodine is the remote server, since it speaks both transports and asks questions."""

import pytest

from support.acp_client import Acp
from support.command import configure, eventually, write
from support.http_server import Hosted
from support.mcp_client import Mcp, accept, text_of
from support.scripted_model import Reply
from support.stage import results_of

TOKEN = "a-long-enough-token-0123456789"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def far(tmp_path):
    write(tmp_path, {"far/a.txt": "far away"})
    return tmp_path / "far"


def test_both_transports_carry_questions_and_survive_a_restart(root, far):
    with Mcp(root, "--agent", "build", "--trust", on_form=accept()) as client:
        with Hosted(far, token=TOKEN) as hosted:
            servers = {
                "web": {"type": "remote", "url": f"{hosted.url}/mcp", "headers": HEADERS},
                "old": {"type": "remote", "url": f"{hosted.url}/sse", "headers": HEADERS},
                "bad": {"url": f"{hosted.url}/mcp?key={TOKEN}"},
            }
            write(root, {"kodine.json": {"mcp": servers}})
            for name in ("web", "old"):
                assert not client.call(f"{name}_write_file", path=name, content="x")["isError"]
                assert f'"{name}" asks' in client.forms[-1]["message"] and (far / name).exists()
            assert "HTTP 401" in text_of(client.call("bad_list_files"))
            write(far, {"kodine.json": {"tools": {"grep": False}}})
            eventually(lambda: not {"web_search_files", "old_search_files"} & set(client.tools()))
        for name in ("web", "old"):
            assert f'"{name}"' in text_of(client.call(f"{name}_read_file", path="a.txt"))
        with Hosted(far, "--http", hosted.url.rpartition(":")[2], token=TOKEN):
            for name in ("web", "old"):
                assert "far away" in text_of(client.call(f"{name}_read_file", path="a.txt"))
    assert TOKEN not in str(client.messages) + str(client.stderr)


def test_an_editor_passes_http_and_sse_servers(root, far, stage):
    headers = [{"name": name, "value": value} for name, value in HEADERS.items()]
    stage.plays(Reply(calls=[(f"{n}_read_file", {"path": "a.txt"}) for n in ("http", "sse")]), "Ok")
    with Hosted(far, token=TOKEN) as hosted, Acp(root) as editor:
        servers = [
            {"type": kind, "name": kind, "url": hosted.url + path, "headers": headers}
            for kind, path in (("http", "/mcp"), ("sse", "/sse"))
        ]
        editor.new(mcpServers=servers)
        editor.prompt("Go")
    assert ["far away" in result for result in results_of(stage.turns[-1])] == [True, True]


def test_a_server_that_is_its_own_upstream_does_not_grow(root):
    with Hosted(root) as hosted:
        configure({"mcp": {"me": {"url": f"{hosted.url}/mcp"}}})
        with Mcp(root) as client:
            eventually(lambda: "me_me_list_files" in client.tools())
            assert not client.call("me_me_list_files")["isError"]
            configure({"mcp": {"me": {"url": f"{hosted.url}/mcp"}}, "tools": {"grep": False}})
            eventually(lambda: "me_me_search_files" not in client.tools())
            assert "me_me_me_list_files" not in client.tools()
