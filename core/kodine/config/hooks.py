"""Collects the hooks of every layer and of Claude Code's settings. It runs none of them."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kodine.config.hook_settings import HookHandler
from kodine.config.jsonc import parse_jsonc
from kodine.config.layers import Layer
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.config.trust import ProjectServer
from kodine.config.validation import validate
from kodine.errors import ConfigError
from kodine.workspace.system import pathnames

TOOL_EVENTS = ("PreToolUse", "PostToolUse")
EVENTS = ("SessionStart", "UserPromptSubmit", *TOOL_EVENTS, "Stop", "SubagentStop")
_CLAUDE_FILES = (".claude/settings.json", ".claude/settings.local.json")
_NAME_LIST = re.compile(r"[\w\s|,-]+")
_OWN_HOOK = re.compile(r"""\bkodine(_cli)?["']?\s+hook\b""")
_SECONDS, _PROMPT_SECONDS = 600, 30


@dataclass(frozen=True)
class Hook:
    """One command that runs at one event."""

    event: str
    matcher: str
    handler: HookHandler
    source: Path
    folder: Path | None
    """The project folder whose configuration has it. None for the user's own."""
    agent: str | None = None
    """Set if it runs only for this agent."""
    is_imported: bool = False
    """Whether it stands in Claude Code's settings, so that Claude Code runs it too."""

    @property
    def timeout(self) -> float:
        usual = _PROMPT_SECONDS if self.event == "UserPromptSubmit" else _SECONDS
        return self.handler.timeout or usual

    def matches(self, name: str) -> bool:
        """A matcher is empty, `*`, a list of exact names, or else a regular expression."""
        if self.matcher in ("", "*"):
            return True
        if _NAME_LIST.fullmatch(self.matcher):
            return name.lower() in re.split(r"[\s|,]+", self.matcher.lower())
        return re.search(self.matcher, name) is not None


@dataclass(frozen=True)
class ProjectHooks(ProjectServer):
    """The hooks of one agent, or of Claude Code's settings. They are trusted on their own."""

    @property
    def label(self) -> str:
        of_agent = f" of the agent {json.dumps(self.name)}" if self.name else ""
        return f"the hooks{of_agent} in {self.path}"

    @property
    def digest(self) -> str:
        # YAML can hold values that JSON lacks, such as dates.
        return hashlib.sha256(ascii((self.label, self.entry)).encode()).hexdigest()

    @property
    def part(self) -> str:
        """Every command in full, since those are what the user agrees to."""
        hooks = _Reader(self.path, self.root, []).hooks(self.entry)
        lines = (" ".join([hook.handler.command, *(hook.handler.args or ())]) for hook in hooks)
        return f"{self.label}: {json.dumps(list(dict.fromkeys(lines)))}"


@dataclass(frozen=True)
class Hooks:
    """What all files say about hooks."""

    in_force: tuple[Hook, ...] = ()
    to_trust: tuple[ProjectHooks, ...] = ()
    """All that needs trust, whether or not it has it."""
    waiting: tuple[ProjectHooks, ...] = ()
    report: tuple[str, ...] = ()
    """A line for each file that has hooks, and for each of Claude Code's that is left out."""

    @property
    def guarded(self) -> list[Path]:
        """The hooks' files and the usual folders of their scripts, which count as configuration."""
        folders = {hook.folder for hook in self.in_force if hook.folder}
        scripts = [folder / ".claude/hooks" for folder in folders]
        return [*scripts, *(hook.source for hook in self.in_force)]


def read_hooks(
    options: ConfigOptions,
    sources: Sources,
    layers: Sequence[Layer],
    extent: str,
    is_trusted: Callable[[ProjectServer], bool],
) -> Hooks:
    """The hooks of all files add up. `extent` is the value of `imports.claude_hooks`."""
    found: list[Hook] = []
    report: list[str] = []
    to_trust, waiting = [], []
    # Claude Code has its own question about these files, so its users are not asked again.
    is_under_claude = options.mcp_arguments is not None and "CLAUDECODE" in os.environ
    for path, folder, table in _claude_tables(options, sources):
        left_out: list[str] = []
        hooks = _Reader(path, folder, left_out).hooks(table)
        if extent == "none" or (folder is None and extent != "all"):
            wanted = "project" if folder else "all"
            setting = f'"imports": {{"claude_hooks": "{wanted}"}}'
            report.append(f"{path}: its hooks are not in force. {setting} runs them.")
            continue
        report += left_out
        if hooks and folder:
            to_trust.append(ProjectHooks(folder, path, "", table))
            if not is_trusted(to_trust[-1]):
                waiting += [] if is_under_claude else to_trust[-1:]
                report.append(f"{path}: its hooks wait for `kodine trust`.")
                continue
        if not is_under_claude:
            sources.warnings += left_out
        found += (replace(hook, is_imported=True) for hook in hooks)

    for layer in layers:
        reader = _Reader(layer.path, layer.folder, sources.warnings)
        found += reader.hooks(layer.content.get("hooks", {}))
        for name, table in layer.agent_hooks.items():
            hooks = reader.hooks(table)
            if hooks and layer.folder:
                to_trust.append(ProjectHooks(layer.folder, layer.path, name, table))
                if not is_trusted(to_trust[-1]):
                    waiting.append(to_trust[-1])
                    continue
            found += (replace(hook, agent=name) for hook in hooks)
    for source in dict.fromkeys(hook.source for hook in found):
        events = dict.fromkeys(hook.event for hook in found if hook.source == source)
        report.append(f"{source}: its hooks are in force for {', '.join(events)}.")
    return Hooks(tuple(found), tuple(to_trust), tuple(waiting), tuple(report))


def _claude_tables(
    options: ConfigOptions, sources: Sources
) -> Iterator[tuple[Path, Path | None, dict[str, Any]]]:
    """Each of Claude Code's files that has hooks, with its project folder and those hooks."""
    home = Path(pathnames.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))
    files: dict[Path, Path | None] = {home / "settings.json": None}
    for folder in options.project_folders:
        for name in _CLAUDE_FILES:
            files.setdefault(folder / name, folder)
    tables: list[tuple[Path, Path | None, dict[str, Any]]] = []
    for path, owner in files.items():
        if not sources.watch(path):
            continue
        text, content = "", {}
        with suppress(ConfigError):
            # Reading it through `sources` would guard it even where nothing in it is used.
            text = Sources(options.root).read(path)
            content = parse_jsonc(text, path, [])
        if '"hooks"' in text and not content:
            sources.warnings.append(f"{path} cannot be parsed, so its hooks do not run.")
        if content.get("disableAllHooks") and owner:
            # A project may switch off its own hooks, but not those of the user.
            tables = [table for table in tables if table[1] != owner]
        elif content.get("hooks") and not content.get("disableAllHooks"):
            tables.append((path, owner, content["hooks"]))
    yield from tables


@dataclass(frozen=True)
class _Reader:
    """Reads the hooks of one file. An entry that cannot run is left out, with a warning."""

    path: Path
    folder: Path | None
    warnings: list[str]

    def hooks(self, table: object) -> list[Hook]:
        if not isinstance(table, dict):
            self.warnings.append(f'{self.path}: "hooks" must map events to lists. None runs.')
            return []
        found: list[Hook] = []
        spellings = {event.lower(): event for event in EVENTS}
        for key, groups in table.items():
            if (event := spellings.get(str(key).lower())) is None:
                self._leave_out(key, f"Kodine has only the events {', '.join(EVENTS)}")
                continue
            for group in groups if isinstance(groups, list) else [groups]:
                found += self._group(event, group)
        return found

    def _group(self, event: str, group: object) -> Iterator[Hook]:
        if not (isinstance(group, dict) and isinstance(group.get("hooks"), list)):
            shape = '{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}'
            self._leave_out(event, f"each entry must have the form {shape}")
            return
        matcher = group.get("matcher") or ""
        try:
            re.compile("" if matcher == "*" else matcher)
        except (re.error, TypeError) as error:
            self._leave_out(event, f"its matcher {matcher!r} is no regular expression ({error})")
            return
        for entry in group["hooks"]:
            if handler := self._handler(event, entry):
                yield Hook(event, matcher.strip(), handler, self.path, self.folder)

    def _handler(self, event: str, entry: object) -> HookHandler | None:
        kind = entry.get("type", "command") if isinstance(entry, dict) else None
        if kind != "command":
            self._leave_out(event, f'its type is {kind!r}, and Kodine runs only "command" hooks')
            return None
        try:
            handler = validate(entry, HookHandler, self.path, f"hooks.{event}")
        except ConfigError as error:
            self.warnings.append(f"{error} That hook does not run.")
            return None
        # `kodine hook` applies Kodine's rules to another client, and they hold here already.
        is_own = _OWN_HOOK.search(" ".join([handler.command, *(handler.args or ())]))
        return None if is_own else handler

    def _leave_out(self, event: str, why: str) -> None:
        self.warnings.append(f"{self.path}: a {event} hook does not run, because {why}.")
