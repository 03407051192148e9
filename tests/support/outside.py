"""Runs the outside programs that .ci/run installs."""

import json
import os
import subprocess
from pathlib import Path

REPO = Path(__file__).parents[2]


def output_of(*argv, cwd=None):
    environment = os.environ | {"MCP_INSPECTOR_SECRET_STORE": "memory"}
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def inspector(server, tool, argument):
    """`server` is a command line, or a URL and its options."""
    separator = () if str(server[0]).startswith("http") else ("--",)
    call = ("--method", "tools/call", "--tool-name", tool, "--tool-arg", argument)
    result = json.loads(output_of("mcp-inspector", "--cli", *server, *separator, *call))
    return result["content"][0]["text"]
