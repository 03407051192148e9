"""Translates the `deny` and `ask` entries in Claude Code's settings into Kodine's rules."""

import glob
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kodine.config.imported_rules import ImportedRules, RuleFile
from kodine.config.jsonc import without_extensions
from kodine.config.options import ConfigOptions
from kodine.config.other_programs import claude_home
from kodine.config.plain_data import plain_data
from kodine.config.schema import ImportSettings
from kodine.errors import ConfigError
from kodine.permissions.dead_rules import spans_commands
from kodine.permissions.imported import DomainRule, ImportedRule, PathRule, ServerRule
from kodine.permissions.patterns import is_absolute, matches
from kodine.permissions.rules import Action, Rule
from kodine.workspace.spelling import real_path
from kodine.workspace.system import IS_WINDOWS, pathnames
from kodine.workspace.work_trees import repository_of

_SHARED, _PERSONAL = ".claude/settings.json", ".claude/settings.local.json"
_MAX_ENTRIES = 2000
_ENTRY = re.compile(r"([^()\s]+)(?:\((.*)\))?", re.DOTALL)
# A string that never ends is matched too, or each later quote on its line would be tried.
_TOKEN = re.compile(r'"(?P<text>(?:[^"\\\n]|\\.)*+)"?(?P<colon>\s*+:)?|\]')
_BASH_PARAMETER = re.compile(
    r"(command|timeout|description|run_in_background|dangerouslyDisableSandbox)\s*:(?!\*$)"
)
_KEY_OF_WHOLE_TOOL = {
    "Read": "read",
    "Edit": "edit",
    "Write": "write",
    "Bash": "bash",
    "WebFetch": "webfetch",
    "WebSearch": "websearch",
    "Agent": "task",
    "Task": "task",
    "Skill": "skill",
}
_KEYS_OF_PATH_TOOL = {
    "Read": ("read", "list", "glob"),
    "Edit": ("edit",),
    "Write": ("edit",),
    "MultiEdit": ("edit",),
    "NotebookEdit": ("edit",),
    "Grep": ("grep",),
    "Glob": ("list", "glob"),
}
# People deny these to steer the model to other tools, such as Kodine's. They guard nothing.
_STEERING_TOOLS = ("Grep", "Glob", "LS", "LSP", "TodoWrite", "AskUserQuestion")
OUR_AGENTS = {"Explore": "explore", "general-purpose": "general"}


class _LeftOutError(Exception):
    """Why an entry has no counterpart among Kodine's rules."""


def claude_rule_files(options: ConfigOptions, settings: ImportSettings) -> Iterator[RuleFile]:
    """The user's settings, then those of each folder whose rules hold."""
    if settings.claude_rules == "none":
        return

    def file(path: Path, base: Path, *starts: Path) -> RuleFile:
        translator = _Translator(path, base, tuple(dict.fromkeys(starts)), settings.claude_rules)
        return RuleFile(path, translator.translate, translator.salvage)

    open_folders = (options.folder, *options.additional_folders)
    home = claude_home()
    users_file = home / "settings.json"
    yield file(users_file, home, options.root, *open_folders)
    for folder in (*options.folders_above_root, *options.project_folders):
        for path in (folder / _SHARED, folder / _PERSONAL):
            if path != users_file:
                yield file(path, folder, folder, *open_folders)
    for folder in options.additional_folders:
        yield from (file(folder / name, folder, folder) for name in (_SHARED, _PERSONAL))
    # The personal file is not committed, so a linked worktree shares that of the main one.
    top = options.work_tree
    repository = repository_of(top) if top else None
    if top and repository and repository.name == ".git" and repository.parent != top:
        yield file(repository.parent / _PERSONAL, top, top, *open_folders)


def allowing_rules(entry: str, path: Path, starts: tuple[Path, ...]) -> list[ImportedRule]:
    """Rules that allow what one entry matches. Raises ConfigError if Kodine cannot match it."""
    try:
        return _Translator(path, starts[0], starts, "all").with_entry([], entry, "allow")
    except _LeftOutError as why:
        raise ConfigError(str(why)) from why


@dataclass(frozen=True)
class _Translator:
    """Translates the entries of one settings file."""

    path: Path
    base: Path
    """What a pattern with one leading slash starts from."""
    starts: tuple[Path, ...]
    """What a relative pattern starts from."""
    extent: str
    """The value of `imports.claude_rules`."""

    def translate(self, content: Mapping[str, Any]) -> ImportedRules:
        permissions = content.get("permissions") or {}
        actions: tuple[Action, ...] = ("deny", "ask")
        rules: list[Rule] = []
        left_out = []
        for action in actions:
            entries = (permissions.get(action) or []) if isinstance(permissions, dict) else None
            if not isinstance(entries, list):
                raise ConfigError(f'{self.path}: "permissions.{action}" must be a list of rules.')
            listed: list[ImportedRule] = []
            for entry in entries[:_MAX_ENTRIES]:
                try:
                    listed = self.with_entry(listed, entry, action)
                except _LeftOutError as why:
                    left_out.append(f"{action} {json.dumps(entry)[:200]}: {why}")
            rules += listed
            if len(entries) > _MAX_ENTRIES:
                left_out.append(f"each {action} entry after the first {_MAX_ENTRIES:,}")
        return ImportedRules(self.path, tuple(rules), tuple(left_out))

    def salvage(self, text: str) -> ImportedRules:
        """Takes each string after a `deny` or an `ask` key, up to a `]` or the next key."""
        lists: dict[str, list[str]] = {}
        entries: list[str] = []
        for token in _TOKEN.finditer(without_extensions(text)):
            if token["colon"]:
                entries = lists.setdefault(token["text"], [])
            elif token["text"] is None:
                entries = []
            else:
                with suppress(ValueError):
                    entries.append(plain_data(json.loads(token[0]), self.path))
        return self.translate({"permissions": lists})

    def with_entry(
        self, earlier: Sequence[ImportedRule], entry: object, action: Action
    ) -> list[ImportedRule]:
        """The rules of one list, after one more entry."""
        parsed = _ENTRY.fullmatch(entry.strip()) if isinstance(entry, str) else None
        if parsed is None or "\0" in parsed[0]:
            raise _LeftOutError("it is not of the form Tool or Tool(pattern)")
        tool, pattern = parsed[1], (parsed[2] or "*").strip()
        rule = ImportedRule(tool, pattern, action, str(self.path), entry=parsed[0])
        if tool.startswith("mcp__"):
            return [*earlier, _server_rule(rule)]
        if pattern == "*":
            return [*earlier, *self._whole_tool_rules(rule)]
        if tool not in _KEYS_OF_PATH_TOOL:
            return [*earlier, _pattern_rule(rule)]
        keys = _KEYS_OF_PATH_TOOL[tool]
        if tool == "Read" and action == "deny":
            keys += ("edit",)
        if pattern.startswith("!"):
            exceptions = self._globs(pattern[1:])
            return [_with_exceptions(each, tool, exceptions) for each in earlier]
        globs = self._globs(pattern)
        rule = PathRule(
            tool, pattern, action, rule.source, _rough_pattern(globs), entry=rule.entry, globs=globs
        )
        return [*earlier, *(replace(rule, key=key) for key in keys)]

    def _whole_tool_rules(self, rule: ImportedRule) -> list[ImportedRule]:
        keys = [key for tool, key in _KEY_OF_WHOLE_TOOL.items() if matches(rule.key, tool)]
        if rule.key in _STEERING_TOOLS:
            raise _LeftOutError("it guards no file, and only steers the choice of a tool")
        if not keys:
            raise _LeftOutError("Kodine has no such tool")
        if self.extent == "patterns":
            raise _LeftOutError('it names a whole tool, and imports.claude_rules is "patterns"')
        return [replace(rule, key=key) for key in dict.fromkeys(keys)]

    def _globs(self, pattern: str) -> tuple[str, ...]:
        """The absolute globs that a path pattern stands for."""
        if re.search(r"\{[^{}]*,[^{}]*\}", pattern):
            raise _LeftOutError("braces are no list in these patterns. Write one entry for each")
        pattern = pattern.replace("[^", "[!")
        readings = [re.sub(r"\\(.)", lambda match: glob.escape(match[1]), pattern)]
        if IS_WINDOWS:
            # A backslash is an escape in these patterns, but people write it as a separator too.
            readings.append(_as_on_windows(pattern))
        return tuple(dict.fromkeys(form for text in readings for form in self._anchored(text)))

    def _anchored(self, text: str) -> list[str]:
        # A folder is covered along with all that is in it.
        text = text.removesuffix("**") + "." if text.endswith("/**") else text
        starts = self.starts
        if IS_WINDOWS and is_absolute(text) and not text.startswith("/"):
            starts, text = (Path(text[:3]),), text[3:]
        elif text.startswith("//"):
            starts, text = (Path("/"),), text[2:]
        elif text == "~" or text.startswith("~/"):
            starts, text = (Path.home(),), text[2:]
        elif text.startswith("/"):
            starts, text = (self.base,), text[1:]
        else:
            text = _at_any_depth(text)
        return [form for start in starts for form in _forms(start, text)]


def _as_on_windows(pattern: str) -> str:
    """One leading slash starts from the settings' folder, so `/c/a` names no drive here."""
    text = pattern.replace("\\", "/")
    is_from_base = text.startswith("/") and not text.startswith("//")
    return text if is_from_base else pathnames.plain_pattern(text)


def _at_any_depth(text: str) -> str:
    """A lone name matches in every folder. As in Claude Code, so do `./name` and `name/**`."""
    name = pathnames.normpath(text)
    is_lone = "/" not in name and name not in (".", "..")
    return f"**/{name}" + "/" * text.endswith("/") if is_lone else text


def _forms(start: Path, text: str) -> Iterator[str]:
    """The glob as written, and with the links in its first plain names resolved."""
    slash = "/" * text.endswith("/")
    names = [name for name in text.split("/") if name]
    plain = next((i for i, name in enumerate(names) if re.search(r"[*?[]", name)), len(names))
    folder = pathnames.join(start, *names[:plain])
    for form in (pathnames.normpath(folder), real_path(folder).as_posix()):
        yield pathnames.normpath(pathnames.join(glob.escape(form), *names[plain:])) + slash


def _rough_pattern(globs: Sequence[str]) -> str:
    """A pattern of ours that tells the sandbox where to look. It never searches the whole disk."""
    pattern = re.sub(r"\[.+?\]", "?", globs[-1])
    return pattern[1:] if pattern.startswith("/*") else pattern


def _with_exceptions(rule: ImportedRule, tool: str, exceptions: tuple[str, ...]) -> ImportedRule:
    """A `!` entry reaches only the relative patterns of the same tool."""
    pattern = pathnames.plain_pattern(rule.pattern)
    is_relative = not (is_absolute(pattern) or pattern.startswith("~"))
    is_reached = rule.entry.startswith(f"{tool}(") and is_relative
    if isinstance(rule, PathRule) and is_reached:
        return replace(rule, exceptions=rule.exceptions + exceptions)
    return rule


def _pattern_rule(rule: ImportedRule) -> ImportedRule:
    """For a pattern that is no path. `rule.key` is still Claude Code's name for the tool."""
    key, pattern = _KEY_OF_WHOLE_TOOL.get(rule.key), rule.pattern
    if IS_WINDOWS and rule.key == "PowerShell":
        key = "bash"
    if key is None:
        raise _LeftOutError("Kodine has no such tool")
    if key == "bash" and spans_commands(pattern):
        raise _LeftOutError("each command in a line is judged alone. Write one entry for each")
    if key == "webfetch" and pattern.startswith("domain:"):
        return _domain_rule(rule)
    has_parameter = _BASH_PARAMETER.match(pattern) if key == "bash" else ":" in pattern[:-2]
    if has_parameter or key in ("webfetch", "websearch"):
        raise _LeftOutError("Kodine cannot match that kind of pattern for this tool")
    if pattern.endswith(":*"):
        pattern = f"{pattern[:-2].rstrip()} *"
    if key == "task":
        pattern = OUR_AGENTS.get(pattern, pattern)
    return replace(rule, key=key, pattern=pattern)


def _domain_rule(rule: ImportedRule) -> ImportedRule:
    domain = rule.pattern.removeprefix("domain:").strip().lower().rstrip(".")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode()
    if not re.fullmatch(r"[-\w.*]+", domain):
        raise _LeftOutError("it must name a host alone, with no scheme, port or path")
    return DomainRule("webfetch", domain, rule.action, rule.source, entry=rule.entry)


def _server_rule(rule: ImportedRule) -> ImportedRule:
    server, _, tool = rule.key.removeprefix("mcp__").partition("__")
    if rule.pattern != "*":
        raise _LeftOutError("a rule on an MCP tool takes no pattern")
    if "kodine" in server.lower():
        raise _LeftOutError("it chooses among Kodine's tools for Claude Code, which enforces it")
    return ServerRule(f"{server}_{tool or '*'}", "*", rule.action, rule.source, entry=rule.entry)
