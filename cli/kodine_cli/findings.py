"""What `kodine doctor` reports, and its findings on the files that other programs read too."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kodine.config.claude_rules import claude_rule_files
from kodine.config.imported_rules import ImportedRules
from kodine.config.instructions import (
    AGENTS_MD,
    CLAUDE_LOCAL_MD,
    CLAUDE_MD,
    only_points_to_agents_md,
)
from kodine.config.mcp_servers import MCP_JSON
from kodine.config.model import Config
from kodine.config.opencode_rules import opencode_rule_files
from kodine.config.options import ConfigOptions
from kodine.config.other_programs import KINDS, other_places
from kodine.config.protected_files import is_open_to
from kodine.config.schema import ImportSettings
from kodine.errors import ToolError
from kodine.workspace import listing
from kodine.workspace.system.launch import run_blocking

State = Literal["ok", "note", "problem"]
_NOT_READ = {
    ".opencode/plugin": "plugins do not run. Use hooks or an MCP server",
    ".opencode/plugins": "plugins do not run. Use hooks or an MCP server",
    ".opencode/tool": "these tools do not run. Offer them through an MCP server",
    ".opencode/tools": "these tools do not run. Offer them through an MCP server",
    ".claude/output-styles": 'styles are not read. Name the one that you use under "instructions"',
}


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    text: str


def other_programs_files(config: Config, options: ConfigOptions) -> Iterator[Finding]:
    """Names each file, and says whether it is in force."""
    yield from _listed_servers(config, options)
    yield from _imported_rules(config, options)
    yield from (Finding("hooks", "ok", line) for line in config.hooks.report)
    yield from _found_files(config)
    yield from _folder_instructions(config, options)
    yield from _unread_places(config, options)


def _listed_servers(config: Config, options: ConfigOptions) -> Iterator[Finding]:
    """Each `.mcp.json`, and each server under `mcpServers`, with whether it is in force."""
    for server in config.listed_servers:
        subject = f"{server.name} in {server.path}"
        if server.why_off is None:
            yield Finding("servers", "ok", f"{subject} is in force.")
            yield from (Finding("servers", "note", note) for note in server.notes)
        else:
            yield Finding("servers", "note", f"{subject} is not in force: {server.why_off}.")
    listing = {server.path.resolve() for server in config.listed_servers}
    for path in (folder / MCP_JSON for folder in options.project_folders):
        if path.exists() and path.resolve() not in listing:
            is_read = config.settings.imports.mcp_json
            why = "no server was found in it" if is_read else "imports.mcp_json is false"
            yield Finding("servers", "note", f"{path} is not in force: {why}.")


def _imported_rules(config: Config, options: ConfigOptions) -> Iterator[Finding]:
    imports, every_import = config.settings.imports, ImportSettings()
    programs = {"claude_rules": claude_rule_files, "opencode_rules": opencode_rule_files}
    read = {file.path: file for file in config.imported_rules}
    for key, rule_files in programs.items():
        for path in dict.fromkeys(file.path for file in rule_files(options, every_import)):
            if path in read:
                yield from _rules_of(read[path], key, config)
            elif path.exists():
                is_off = getattr(imports, key) == "none"
                why = f'imports.{key} is "none"' if is_off else "it was not read (see above)"
                yield Finding("rules", "note", f"{path} is not in force: {why}.")


def _rules_of(file: ImportedRules, key: str, config: Config) -> Iterator[Finding]:
    """`key` is the one under `imports` that governs the file."""
    limits = [rule for rule in file.rules if rule.action != "allow"]
    entries = set(map(str, limits))
    for name, rules in file.by_agent.items():
        own = [f"{rule} for {name}" for rule in rules if rule.action != "allow"]
        if name in config.agents:
            entries.update(own)
        elif own:
            text = f'Kodine passes over the rules for "{name}": it has no such agent.'
            yield Finding("rules", "note", f"{file.path}: {text}")
    if entries:
        count = "1 rule holds" if len(entries) == 1 else f"{len(entries)} rules hold"
        yield Finding("rules", "ok", f"{file.path}: {count} in Kodine's tools.")
    else:
        yield Finding("rules", "ok", f"{file.path} is read, and has no deny or ask rule in force.")
    if whole_tools := dict.fromkeys(str(rule) for rule in limits if rule.is_blanket):
        yield Finding(
            "rules",
            "note",
            f"{file.path}: {', '.join(whole_tools)} holds for the whole tool in Kodine too. "
            f'If it is only to steer that program, set "imports": {{"{key}": "patterns"}}.',
        )
    for entry in file.left_out:
        yield Finding("rules", "note", f"{file.path}: Kodine passes over {entry}.")


def _found_files(config: Config) -> Iterator[Finding]:
    """Each instruction file and skill, and other programs' agents and commands."""
    for file in dict.fromkeys(config.found_files):
        if file.why_off:
            yield Finding(file.kind, "note", f"{file.path} is not in force: {file.why_off}.")
        else:
            text = " ".join([f"{file.path} is in force.", *file.notes])
            yield Finding(file.kind, "note" if file.notes else "ok", text)


def _folder_instructions(config: Config, options: ConfigOptions) -> Iterator[Finding]:
    """The instruction files below the working folder. Loading never looks for them."""
    known = {file.path for file in config.found_files}
    for path in _instruction_files(options.root):
        if path in known or path.parent in options.project_folders or path.parent.name == ".claude":
            continue
        own = path.with_name(AGENTS_MD)
        if path != own and config.settings.imports.claude_files == "none":
            why_off = 'imports.claude_files is "none"'
        elif path.name == CLAUDE_MD and own.exists():
            if only_points_to_agents_md(path):
                continue
            why_off = f"{AGENTS_MD} takes its place"
        elif not is_open_to(config.policy, path):
            why_off = "the rules protect it"
        else:
            text = f"{path} is in force. It arrives with the first file touched below it."
            yield Finding("instructions", "ok", text)
            continue
        yield Finding("instructions", "note", f"{path} is not in force: {why_off}.")


def _instruction_files(root: Path) -> list[Path]:
    """Those that git does not ignore. Another finding reports a missing ripgrep."""
    globs = [AGENTS_MD, CLAUDE_MD, CLAUDE_LOCAL_MD, *(f"!{n}" for n in listing.ALWAYS_SKIPPED)]
    arguments = ["--no-config", "--files", "--hidden", "--null", *(f"--glob={g}" for g in globs)]
    try:
        listed = run_blocking([listing.program(), *arguments], cwd=root, timeout=20)
    except (ToolError, OSError, subprocess.TimeoutExpired):
        return []
    return sorted(root / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name)


def _unread_places(config: Config, options: ConfigOptions) -> Iterator[Finding]:
    """The places that `imports` turns off, and those that Kodine has no use for."""
    imports = config.settings.imports
    for kind in KINDS:
        read = other_places(kind, options, imports)
        for place in other_places(kind, options, ImportSettings()):
            if place not in read and place.path.exists():
                key = f"{place.program}_files"
                why = f'imports.{key} is "{getattr(imports, key)}"'
                yield Finding(kind, "note", f"{place.path} is not in force: {why}.")
    for folder in options.project_folders:
        if imports.claude_files == "none" and (folder / CLAUDE_MD).exists():
            why = 'imports.claude_files is "none"'
            yield Finding("instructions", "note", f"{folder / CLAUDE_MD} is not in force: {why}.")
        for name, why in _NOT_READ.items():
            if (folder / name).exists():
                yield Finding("configuration", "note", f"{folder / name} is not in force: {why}.")
