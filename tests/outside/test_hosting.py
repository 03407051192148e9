import getpass
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from support.command import KODINE, eventually, write
from support.http_server import Hosted, stateless_call
from support.outside import REPO, inspector, output_of

pytestmark = pytest.mark.outside
SCENARIOS = (
    *("server-initialize", "ping", "tools-list", "prompts-list"),
    *("server-sse-multiple-streams", "dns-rebinding-protection"),
)


def test_the_official_conformance_scenarios(root):
    with Hosted(root) as server:
        for scenario in SCENARIOS:
            check = ("conformance", "server", "--url", f"{server.url}/mcp", "--scenario", scenario)
            assert " 0 failed" in output_of(*check, cwd=root.parent)


def test_the_inspector_over_every_transport(root):
    write(root, {"f": "text"})
    token = ("--header", "Authorization: Bearer t0ken")
    with Hosted(root, token="t0ken") as server:
        for target in (
            (KODINE, "mcp", "--root", root),
            (f"{server.url}/mcp", "--transport", "http", *token),
            (f"{server.url}/mcp", "--transport", "http", "--protocol-era", "modern", *token),
            (f"{server.url}/sse", "--transport", "sse", *token),
        ):
            assert inspector(target, "read_file", "path=f") == "1\ttext"


def test_the_bundle_manifest_is_valid():
    output_of("mcpb", "validate", REPO / "manifests/mcpb/manifest.json")


def start_nginx(folder, first, second):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site = (REPO / "manifests/nginx.conf").read_text().replace(":8760", f":{port}")
    for placeholder, server in (("127.0.0.1:8765", first), ("127.0.0.1:8766", second)):
        site = site.replace(placeholder, server.url.removeprefix("http://"))
    import grp  # Windows lacks it, and still collects this file.

    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    # Its default account may not exist here.
    account = f"user {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name};"
    own = f"{account} daemon off; master_process off; pid {folder}/pid; events {{}}"
    write(folder, {"nginx.conf": f"{own} http {{ access_log off; {scratch}\n{site}}}"})
    process = subprocess.Popen(["nginx", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"])
    eventually((folder / "pid").exists)
    return process, f"http://127.0.0.1:{port}/mcp"


def test_two_processes_behind_nginx(root, tmp_path):
    def approved(name, **arguments):
        asked = stateless_call(http, url, name, arguments)
        yes = {key: {"action": "accept", "content": {}} for key in asked["inputRequests"]}
        answer = {"inputResponses": yes, "requestState": asked["requestState"]}
        return lambda: stateless_call(http, url, name, arguments, **answer)

    def edit_until_it_lands(n):
        while approved("edit_file", path="f", old_string=f"<{n}>", new_string=f"[{n}]")()[
            "isError"
        ]:
            pass  # another edit landed after this one's diff was shown

    write(root, {"f": "".join(f"<{n}>\n" for n in range(24))})
    with Hosted(root) as first, Hosted(root) as second, httpx2.Client(timeout=60) as http:
        nginx, url = start_nginx(tmp_path / "nginx", first, second)
        try:
            retry = approved("run_command", command="echo once >> log")
            assert [retry()["isError"] for _ in range(3)] == [False, True, True]
            assert '"approved"' in second.stderr and '"approved"' not in first.stderr
            with ThreadPoolExecutor(6) as pool:
                list(pool.map(edit_until_it_lands, range(24)))
        finally:
            nginx.terminate()
            nginx.wait()
        assert all(server.stderr.count('"edit_file"') for server in (first, second))
    assert (root / "log").read_text() == "once\n"
    assert (root / "f").read_text() == "".join(f"[{n}]\n" for n in range(24))
