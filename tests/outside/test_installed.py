"""Kodine as users install it, driven by real clients on Django."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import mcp
import mcp_types
import pytest

from support.outside import REPO, inspector, output_of
from support.stage import last_of

pytestmark = pytest.mark.outside
FILE = "django/core/paginator.py"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    place = tmp_path_factory.mktemp(request.param)
    source = f"git+{REPO.as_uri()}"
    if request.param == "wheel":
        output_of("uv", "build", "--wheel", "--out-dir", place, REPO)
        (source,) = place.glob("*.whl")
    output_of("uv", "venv", "--python", ">=3.11", place / "venv", cwd=place)
    pins = ("--constraint", REPO / "constraints.txt")
    output_of("uv", "pip", "install", "--python", place / "venv", *pins, source, cwd=place)
    return str(place / "venv/bin/kodine")


@pytest.mark.anyio
async def test_real_clients_on_django(installed, root, stage):
    shutil.copytree(os.environ["KODINE_DJANGO"], root, dirs_exist_ok=True)
    server = (installed, "mcp", "--root", root)
    assert f"{FILE}:27" in inspector(server, "find_symbols", "name=Paginator")
    assert f"{FILE}:27:" in inspector(server, "search_files", "pattern=^class Paginator")
    assert "27\tclass Paginator:" in inspector(server, "read_file", f"path={FILE}")

    async def approve(context, form):
        assert "+    def " in form.message
        return mcp_types.ElicitResult(action="accept", content={})

    target = mcp.StdioServerParameters(
        command=installed, args=["mcp"], cwd=root, env=dict(os.environ)
    )
    for mode, old, new in (
        ("auto", "get_page", "first_name"),
        ("legacy", "first_name", "next_name"),
    ):
        async with mcp.Client(target, mode=mode, elicitation_callback=approve) as client:
            edit = {"path": FILE, "old_string": f"def {old}(", "new_string": f"def {new}("}
            await client.call_tool("edit_file", edit)
            found = await client.call_tool("find_symbols", {"name": f"Paginator.{new}"})
            assert found.content[0].text.startswith(f"{FILE}:") and "fuzzy" not in str(found)

    def agent(request):
        if request["messages"][-1]["role"] == "user":
            return [("find_symbols", {"name": "Paginator.next_name"})]
        if "Edited" in last_of(request):
            return "Renamed."
        path = last_of(request).partition(":")[0]
        return [("edit_file", {"path": path, "old_string": "next_name", "new_string": "get_page"})]

    stage.script = agent
    acpx = ["acpx", "--agent", f"{installed} acp", "--approve-all", "--format", "json"]
    done = subprocess.run([*acpx, "exec", "Rename it"], cwd=root, capture_output=True, check=True)
    assert json.loads(done.stdout.splitlines()[-1])["result"] == {"stopReason": "end_turn"}
    assert (root / FILE).read_bytes() == Path(os.environ["KODINE_DJANGO"], FILE).read_bytes()
