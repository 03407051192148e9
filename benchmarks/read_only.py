"""Counts the recorded commands of a real agent that `shell.allow_read_only` lets pass unasked.

    python benchmarks/read_only.py GIT_DIR [--sample N]

GIT_DIR is a clone of the public repository gruckion/mini-swe-agent, which holds 500 runs of
Gemini 3 Pro. Each command is judged as `kodine permissions check` would judge it, in an empty
repository that stands for the runs' `/testbed`. None is run.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import anyio

from kodine.config.options import ConfigOptions
from kodine.errors import ToolError
from kodine.events import Origin
from kodine.gate import check
from kodine.gate.arguments import parse_arguments
from kodine.host import open_host
from kodine.tools.user import Nobody
from retrieval.sources import RUNS


def recorded_commands(git_dir):
    """The command of each reply that has exactly one, since the agent ran no other."""
    git = ["git", "--git-dir", git_dir]
    names = subprocess.check_output([*git, "ls-tree", "-r", "--name-only", "HEAD", RUNS], text=True)
    for name in names.split():
        if name.endswith(".traj.json"):
            run = json.loads(subprocess.check_output([*git, "show", f"HEAD:{name}"]))
            for message in run["messages"]:
                blocks = re.findall(r"```bash\s*\n(.*?)\n```", message["content"] or "", re.DOTALL)
                if message["role"] == "assistant" and len(blocks) == 1:
                    yield blocks[0].strip()


async def passing(commands, root):
    found = []
    async with open_host(ConfigOptions(root, trust=True)) as host:
        ctx = await host.context(Origin("benchmark", None), host.new_caller(), Nobody())
        tool = host.tool("run_command", ctx)
        for command in commands:
            line = re.sub(r"(?<![\w/])/testbed\b", str(root), command)
            try:
                decision = await check(tool, parse_arguments(tool, {"command": line}), ctx)
            except ToolError:
                continue
            if decision.action == "allow":
                found.append(command)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git_dir")
    parser.add_argument("--sample", type=int, default=0, help="print this many that pass")
    options = parser.parse_args()
    commands = list(recorded_commands(options.git_dir))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
            os.environ[name] = os.path.join(folder, name)
        root = Path(folder).resolve() / "testbed"
        subprocess.run(["git", "init", "-q", root], check=True)
        (root / "kodine.json").write_text('{"shell": {"allow_read_only": true}}')
        passed = anyio.run(passing, commands, root)
    for command in random.Random(17).sample(passed, options.sample):
        print(repr(command))
    print(f"{len(passed):,} of {len(commands):,} pass unasked: {len(passed) / len(commands):.1%}")


if __name__ == "__main__":
    main()
