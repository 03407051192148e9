"""Translates the `permission` and `tools` keys of OpenCode's configuration into Kodine's rules."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.config.imported_rules import ImportedRules, RuleFile
from kodine.config.jsonc import without_extensions
from kodine.config.options import ConfigOptions
from kodine.config.other_programs import opencode_home
from kodine.config.rule_lists import RuleReader
from kodine.config.schema import ImportSettings, Settings
from kodine.permissions.keys import TOOLS_BY_KEY
from kodine.permissions.patterns import matches
from kodine.permissions.rules import Rule
from kodine.workspace.spelling import real_path
from kodine.workspace.system import pathnames

_NAMES = ("opencode.json", "opencode.jsonc")
_OUR_PREFIX = "kodine_"
_TOKEN = re.compile(r'"(?P<key>(?:[^"\\\n]|\\.)*+)"?(?:\s*+:\s*+(?P<value>\{|"\w+"|false))?|\}')
_READ_KEYS = ("$schema", "permission", "tools", "agent")


def opencode_files(options: ConfigOptions) -> Iterator[tuple[Path, tuple[Path, ...]]]:
    """Each place of OpenCode's configuration, with the folders that its patterns start from."""
    open_folders = (options.folder, *options.additional_folders)
    users_own = [opencode_home() / name for name in ("config.json", *_NAMES)]
    if named := os.environ.get("OPENCODE_CONFIG"):
        users_own.append(Path(pathnames.expanduser(named)).absolute())
    for path in users_own:
        yield path, (*open_folders, options.root)
    folders = (*options.folders_above_root, *options.project_folders, *options.additional_folders)
    for folder in folders:
        for parent in (folder, folder / ".opencode"):
            for name in _NAMES:
                yield parent / name, (folder, options.root)


def opencode_rule_files(options: ConfigOptions, settings: ImportSettings) -> Iterator[RuleFile]:
    """The user's configuration, then that of each folder whose rules hold."""
    if settings.opencode_rules == "none":
        return
    is_server = options.mcp_arguments is not None
    for path, starts in dict(opencode_files(options)).items():
        # A file that is passed with --config is read whole, as Kodine's own.
        if options.extra is None or real_path(path) != options.extra:
            folders = tuple(dict.fromkeys(starts))
            translator = _Translator(path, folders, settings.opencode_rules, is_server)
            yield RuleFile(path, translator.translate, translator.salvage)


@dataclass(frozen=True)
class _Translator:
    """Translates one file. Its rules have the form of Kodine's own, and the last match wins."""

    path: Path
    folders: tuple[Path, ...]
    extent: str
    """The value of `imports.opencode_rules`."""
    is_server: bool
    """Whether Kodine is an MCP server, whose tools OpenCode judges under names of their own."""

    def translate(self, content: Mapping[str, Any]) -> ImportedRules:
        left_out: list[str] = []
        rules = self._rules(content, "", left_out)
        agents = content.get("agent")
        agent_rules = {}
        for name, entry in agents.items() if isinstance(agents, dict) else ():
            if isinstance(entry, dict):
                agent_rules[name] = self._rules(entry, f"agent.{name}.", left_out)
                unread = [key for key in entry if key not in _READ_KEYS]
                left_out += (self._on_unread(f"agent.{name}.{key}") for key in unread)
        ours = [key for key in content if key in Settings.model_fields and key not in _READ_KEYS]
        left_out += map(self._on_unread, ours)
        return ImportedRules(
            self.path, rules, tuple(left_out), is_ordered=True, by_agent=agent_rules
        )

    def salvage(self, text: str) -> ImportedRules:
        """Takes each deny and ask under a `permission` key, and each switch under `tools`."""
        content: dict[str, Any] = {"permission": {}, "tools": {}}
        parents: list[str] = []
        for token in _TOKEN.finditer(without_extensions(text)):
            key, value = token["key"], (token["value"] or "").strip('"')
            if key is None:
                del parents[-1:]
            elif value == "{":
                parents.append(key)
            elif "agent" in parents:
                continue
            elif value == "false" and parents[-1:] == ["tools"]:
                content["tools"][key] = False
            elif value in ("allow", "ask", "deny") and "permission" in (*parents[-2:], key):
                names = [*parents, key]
                tool, pattern, *_ = (*names[names.index("permission") + 1 :], "*", "*")
                content["permission"].setdefault(tool, {})[pattern] = value
        return self.translate(content)

    def _on_unread(self, key: str) -> str:
        return f'"{key}": only rules are read there. Copy it to kodine.json to use it'

    def _rules(self, entry: Mapping[str, Any], where: str, left_out: list[str]) -> tuple[Rule, ...]:
        # Warnings about rules that never match are for OpenCode to give.
        reader = RuleReader(self.folders, self.path, [])
        rules = reader.rules(entry.get("tools"), entry.get("permission"), where)
        for_our_tools = [rule.key for rule in rules if rule.key.startswith(_OUR_PREFIX)]
        kept = []
        for rule in rules:
            why = self._why_left_out(rule, for_our_tools)
            if why is None:
                kept.append(rule)
            elif rule.action != "allow":
                left_out.append(f"{rule}: {why}")
        return tuple(kept)

    def _why_left_out(self, rule: Rule, for_our_tools: list[str]) -> str | None:
        if rule.key in for_our_tools:
            return "it chooses among Kodine's tools for OpenCode, which enforces it"
        if not rule.is_blanket:
            is_search = rule.key in ("grep", "glob")
            return "it matches the text of a search, which Kodine cannot" if is_search else None
        if rule.action == "allow":
            return None
        if self.extent == "patterns":
            return 'it names a whole tool, and imports.opencode_rules is "patterns"'
        if self.is_server and _is_decided_by(for_our_tools, rule):
            return "the file has a rule of its own for Kodine's tools of that kind"
        return None


def _is_decided_by(keys: list[str], rule: Rule) -> bool:
    """Whether one of these `kodine_...` keys names a tool that the rule governs."""
    tools = [tool for key, names in TOOLS_BY_KEY.items() if rule.governs([key]) for tool in names]
    return any(matches(key, _OUR_PREFIX + tool) for key in keys for tool in tools)
