"""Each client's tools, and the format of its events and answers.

The names here were recorded from the clients themselves. docs/hooks.md lists the versions.
"""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from kodine.errors import UsageError
from kodine.workspace.system import IS_WINDOWS, pathnames, shares
from kodine_cli.hook.events import Call, Event, Kind

Reader = Callable[[Event], list[Call]]
"""Tells what one of a client's tools is about to do."""

_USUAL_SHELL: Kind = "powershell" if IS_WINDOWS else "shell"
"""What Codex and Gemini CLI run a command with. Claude Code's Bash tool always uses bash."""


class Client(NamedTuple):
    """A program that can run `kodine hook` around its own tools."""

    title: str
    before_event: str
    after_event: str
    tools: Mapping[str, Reader]
    editing_tools: tuple[str, ...]
    can_ask: bool
    """Whether it is safe to answer "ask"."""
    start_folder: Callable[[], str | None]
    """Where the session began, for a client whose events name a folder that the model chose."""

    def matchers(self) -> dict[str, str]:
        """For the client's settings: each event, and a pattern for the tools that it is for."""
        return {
            self.before_event: f"^({'|'.join(self.tools)})$",
            self.after_event: f"^({'|'.join(self.editing_tools)})$",
        }

    def decision(self, action: Literal["ask", "deny"], reason: str) -> dict[str, Any]:
        """The answer that holds back a tool."""
        if self.before_event == "BeforeTool":
            return {"decision": action, "reason": reason}
        output = {"permissionDecision": action, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.before_event, **output}}

    def note(self, text: str) -> dict[str, Any]:
        """The answer that adds text to a tool's result."""
        output = {"hookEventName": self.after_event, "additionalContext": text}
        return {"hookSpecificOutput": output}


def _plain(kind: Kind, *names: str, default: str | None = None) -> Reader:
    """For a tool whose one target is in the argument with one of these names."""
    return lambda event: [Call(kind, event.text(*names, default=default), event.cwd)]


def _claude_monitor(event: Event) -> list[Call]:
    """It runs a command, or else listens to a WebSocket."""
    if isinstance(socket := event.arguments.get("ws"), dict):
        return [Call("fetch", re.sub("(?i)^ws", "http", str(socket.get("url"))), event.cwd)]
    return [Call("shell", event.text("command"), event.cwd)]


def _claude_grep(event: Event) -> list[Call]:
    globs: list[str] = []
    for word in event.text("glob", default="").split():
        globs += [word] if "{" in word else filter(None, word.split(","))
    path = event.text("path", default=".").strip()
    return [Call("grep", path, event.cwd, tuple(globs), obeys_claude_denies=True)]


def _claude_glob(event: Event) -> list[Call]:
    return [Call("glob", _start_of_glob(event, event.text("path", default=".")), event.cwd)]


def _start_of_glob(event: Event, folder: str) -> str:
    """The deepest folder that a search for the `pattern` argument cannot leave."""
    literal = re.split(r"[*?\[{]", event.text("pattern", default=""))[0]
    return pathnames.join(folder, os.path.dirname(literal))


def _codex_shell(event: Event) -> list[Call]:
    return [Call(_USUAL_SHELL, event.text("command"), event.cwd)]


def _gemini_paths(event: Event, path: str) -> list[str]:
    """Gemini CLI drops a leading `@` and decodes `%20`, so each reading is judged."""
    path = pathnames.with_slashes(path)
    if path.startswith("@") and not os.path.lexists(event.cwd / path.partition("/")[0]):
        path = path[1:].lstrip("/")
    return list(dict.fromkeys([path, unquote(path)]))


def _gemini_file(kind: Kind, *names: str, default: str | None = None) -> Reader:
    def read(event: Event) -> list[Call]:
        paths = _gemini_paths(event, event.text(*names, default=default))
        return [Call(kind, path, event.cwd) for path in paths]

    return read


def _gemini_replace(event: Event) -> list[Call]:
    """If a relative path names no file, Gemini CLI edits one whose path ends that way."""
    paths = _gemini_paths(event, event.text("file_path"))
    is_found = pathnames.isabs(paths[-1]) or os.path.exists(event.cwd / paths[-1])
    if event.arguments.get("old_string") and not is_found:
        from kodine_cli.hook.searches import searched_files

        files = searched_files(event.cwd, event.cwd, sees_ignored=True)
        name = os.path.basename(paths[0])
        paths += (f for f in files if f.endswith(paths[0]) and os.path.basename(f) == name)
    return [Call("edit", path, event.cwd) for path in paths]


def _gemini_shell(event: Event) -> list[Call]:
    folder = event.cwd / event.text("dir_path", "directory", default=".")
    return [Call(_USUAL_SHELL, event.text("command"), folder)]


def _gemini_grep(event: Event) -> list[Call]:
    include = event.text("include_pattern", "include", default="")
    globs, sees_ignored = (include,) if include else (), bool(event.arguments.get("no_ignore"))
    paths = _gemini_paths(event, event.text("dir_path", "path", default="."))
    return [Call("grep", path, event.cwd, globs, sees_ignored) for path in paths]


def _gemini_glob(event: Event) -> list[Call]:
    paths = _gemini_paths(event, event.text("dir_path", "path", default="."))
    return [Call("glob", _start_of_glob(event, path), event.cwd) for path in paths]


def _gemini_read_many(event: Event) -> list[Call]:
    patterns = event.arguments.get("include")
    if not isinstance(patterns, list) or not all(isinstance(p, str) for p in patterns):
        raise UsageError(f'The argument "include" of {event.tool} is not a list of paths.')
    calls = []
    for pattern in patterns:
        if shares.is_closed(pattern) or os.path.isfile(event.cwd / pattern):
            calls.append(Call("read", pattern, event.cwd))
            continue
        literal, *rest = re.split(r"[*?\[{(]", pattern)
        folder = os.path.dirname(literal) if rest else literal
        globs = (os.path.basename(pattern),) if rest and "(" not in pattern else ()
        calls.append(Call("grep", folder or ".", event.cwd, globs, sees_ignored=True))
    return calls


def _gemini_fetch(event: Event) -> list[Call]:
    """It fetches each word of its prompt that is a URL."""
    words = [event.text("url", default=""), *event.text("prompt", default="").split()]
    urls = (word for word in words if re.match("(?i)https?:", word))
    return [Call("fetch", url, event.cwd) for url in urls]


CLIENTS = {
    "claude-code": Client(
        "Claude Code",
        "PreToolUse",
        "PostToolUse",
        {
            "Bash": _plain("shell", "command"),
            "PowerShell": _plain("powershell", "command"),
            "Monitor": _claude_monitor,
            "Read": _plain("read", "file_path"),
            "Write": _plain("write", "file_path"),
            "Edit": _plain("edit", "file_path"),
            "MultiEdit": _plain("edit", "file_path"),
            "NotebookEdit": _plain("edit", "notebook_path"),
            "Grep": _claude_grep,
            "Glob": _claude_glob,
            "LS": _plain("list", "path", default="."),
            "WebFetch": _plain("fetch", "url"),
            "WebSearch": _plain("search", "query"),
        },
        editing_tools=("Write", "Edit", "MultiEdit", "NotebookEdit"),
        can_ask=True,
        start_folder=lambda: os.environ.get("CLAUDE_PROJECT_DIR"),
    ),
    "codex": Client(
        "Codex",
        "PreToolUse",
        "PostToolUse",
        {
            "Bash": _codex_shell,
            "apply_patch": _plain("patch", "command"),
            "view_image": _plain("read", "path"),
        },
        editing_tools=("Bash", "apply_patch"),
        # It takes "ask" for a broken hook, and runs the tool.
        can_ask=False,
        start_folder=os.getcwd,
    ),
    "gemini": Client(
        "Gemini CLI",
        "BeforeTool",
        "AfterTool",
        {
            "run_shell_command": _gemini_shell,
            "read_file": _gemini_file("read", "file_path", "absolute_path"),
            "read_many_files": _gemini_read_many,
            "write_file": _gemini_file("write", "file_path"),
            "replace": _gemini_replace,
            "grep_search": _gemini_grep,
            "search_file_content": _gemini_grep,
            "glob": _gemini_glob,
            "list_directory": _gemini_file("list", "dir_path", "path", default="."),
            "web_fetch": _gemini_fetch,
            "google_web_search": _plain("search", "query"),
        },
        editing_tools=("write_file", "replace"),
        # "ask" turns a deny of its own into a question, and makes a headless run wait for ever.
        can_ask=False,
        start_folder=lambda: None,
    ),
}
