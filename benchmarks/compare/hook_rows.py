"""`kodine hook`, which a client waits for before and after its own tools."""

import json
import statistics
import subprocess
import sys
import time
from functools import partial

from bench import Row
from file_rows import BARE_SERVER, to_tool_list

from support.command import KODINE

ROUNDS = 15
RULES = {
    "bash": {"git push *": "ask", "npm publish *": "deny"},
    "read": {"secrets/*": "deny", "*.pem": "deny"},
    "edit": {"docs/releases/*": "deny"},
}
FILE = "django/core/paginator.py"
CALLS = {
    "a command": ("Bash", {"command": f"git diff --stat && grep -n Page {FILE} | head -5"}, False),
    "a command that is denied": ("Bash", {"command": "bash -c 'npm publish'"}, True),
    "a read": ("Read", {"file_path": FILE}, False),
    "an edit": ("Edit", {"file_path": FILE, "old_string": "a", "new_string": "b"}, False),
    "a search of the whole project": ("Grep", {"pattern": "Paginator"}, False),
    "a fetch": ("WebFetch", {"url": "https://example.invalid/page"}, False),
}


def hook(root, config, event_name, tool, arguments, has_answer):
    """The seconds from spawn to exit."""
    event = {"cwd": str(root), "hook_event_name": event_name}
    event |= {"tool_name": tool, "tool_input": arguments}
    command = [KODINE, "hook", "claude-code", "--config", config]
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    seconds = time.perf_counter() - started
    gave_up = any(words in done.stdout for words in ("could not", "Not checked", "did not finish"))
    if done.returncode or gave_up or bool(done.stdout) != has_answer:
        sys.exit(f"The hook gave a wrong answer about {tool}: {done.stdout}{done.stderr}")
    return seconds


def before_a_tool(bench):
    root, bare = bench.tree("kodine"), [sys.executable, "-c", BARE_SERVER]
    config, rounds = bench.scratch / "hook.json", []
    for _ in range(ROUNDS):
        config.write_text(json.dumps({"permission": RULES}))
        times = [to_tool_list(root, bare)]
        # The first call after the change loads the configuration.
        for call in (CALLS["a command"], *CALLS.values()):
            times.append(hook(root, config, "PreToolUse", *call))
        rounds.append(times)
    start, first, *others = map(statistics.median, zip(*rounds, strict=True))
    for title, seconds in zip(CALLS, others, strict=True):
        yield Row(f"`kodine hook` before {title}", "s", seconds, "a bare server", start, 1 / 3)
    yield Row("`kodine hook` after a change of rules", "s", first, "a bare server", start, None)


def after_an_edit(bench):
    """The edit renames a class that other files use."""
    root, bare = bench.indexed("kodine"), [sys.executable, "-c", BARE_SERVER]
    config, original, rounds = bench.scratch / "hook.json", (root / FILE).read_text(), []
    config.write_text(json.dumps({"permission": RULES}))
    edit = {"file_path": FILE, "old_string": "class InvalidPage(", "new_string": "class BadPage("}
    check = partial(hook, root, config, "PostToolUse", "Edit", edit, True)
    try:
        (root / FILE).write_text(original.replace(edit["old_string"], edit["new_string"]))
        for _ in range(5):
            with bench.empty_cache():
                cold = check()
            rounds.append((to_tool_list(root, bare), check(), cold))
    finally:
        (root / FILE).write_text(original)
    start, *checks = map(statistics.median, zip(*rounds, strict=True))
    for title, seconds in zip(("indexed", "nothing cached"), checks, strict=True):
        title = f"`kodine hook` after an edit, {title}"
        yield Row(title, "s", seconds, "a bare server", start, None)
