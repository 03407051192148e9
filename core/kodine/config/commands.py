"""Reads skills and other programs' commands, and merges them with Kodine's own commands."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kodine.config.claude_rules import OUR_AGENTS
from kodine.config.documents import PROTECTED_LINK, DocumentReader
from kodine.config.front_matter import split_front_matter
from kodine.config.layers import Layer
from kodine.config.markdown import without_code
from kodine.config.model import Skill
from kodine.config.model_names import model_for
from kodine.config.other_programs import FoundFile, Kind, Place
from kodine.config.schema import CommandSettings, Settings
from kodine.errors import ConfigError
from kodine.workspace.system import pathnames

_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)
_NOT_RUN = (
    "[The commands written above as !`command` were not run, so their output is missing. "
    "Run those that you need first.]"
)
_FIRST_ARGUMENT = re.compile(r"(?<!\\)\$0(?![\d.,]?\d)")
_NUMBERED_ARGUMENT = re.compile(r"(?<!\\)\$([0-8])(?![.,]?\d)")
_INDEXED_ARGUMENT = re.compile(r"\$ARGUMENTS\[([0-8])\]")
_UNSUPPORTED_KEYS = {
    "allowed-tools": "Its allowed-tools has no effect: your permission rules judge each call.",
    "disallowed-tools": "Its disallowed-tools has no effect. Run it in an agent that lacks them.",
    "hooks": "Its hooks do not run. Move them to an agent, or to kodine.json.",
    "effort": "Its effort has no effect. Set it with /effort.",
}


@dataclass(frozen=True)
class _Command:
    settings: CommandSettings
    path: Path
    folder: Path | None
    notes: tuple[str, ...]


@dataclass
class CommandReader:
    """Collects commands and skills. A later one replaces an earlier one of the same name."""

    documents: DocumentReader
    settings: Settings
    skills: dict[str, Skill] = field(default_factory=dict)
    _commands: dict[str, _Command] = field(default_factory=dict)
    _found: dict[Path, FoundFile] = field(default_factory=dict)

    @property
    def commands(self) -> dict[str, CommandSettings]:
        return {name: command.settings for name, command in self._commands.items()}

    @property
    def notes(self) -> dict[str, tuple[str, ...]]:
        """What each command asks for and does not get."""
        return {name: command.notes for name, command in self._commands.items() if command.notes}

    @property
    def untrusted(self) -> frozenset[str]:
        """The names of the commands that an untrusted project defines."""
        trusted = (None, *self.documents.trusted)
        return frozenset(name for name, c in self._commands.items() if c.folder not in trusted)

    @property
    def found(self) -> list[FoundFile]:
        return list(self._found.values())

    def add_skills(self, place: Place) -> None:
        """Each skill is a command too, unless it says that it is only for the model."""
        for path in self.documents.sources.markdown_files(place.path):
            if path.name.lower() != "skill.md" or not (parts := self._read(path, "skills")):
                continue
            fields, body = parts
            name = str(fields.get("name", path.parent.name))
            body = body.replace("${CLAUDE_SKILL_DIR}", path.parent.as_posix())
            if earlier := self.skills.get(name):
                self._mark_replaced(earlier.path, path)
            self.skills[name] = Skill(
                name,
                str(fields.get("description", "")).strip(),
                path,
                _with_reminder(body),
                is_for_model=not _is(fields.get("disable-model-invocation"), True),
            )
            template = f"{body}\n\n[Files that this skill names are in {path.parent.as_posix()}/]"
            command = self._command(fields, template, path, place)
            self._found[path] = FoundFile("skills", path, notes=command.notes)
            if not _is(fields.get("user-invocable"), False):
                self._add(name, command)

    def add_commands(self, place: Place) -> None:
        """Claude Code names `git/push.md` `/git:push`, and OpenCode names it `/git/push`."""
        separator = ":" if place.program == "claude" else "/"
        for path in self.documents.sources.markdown_files(place.path):
            if path.stem.lower() == "readme" or not (parts := self._read(path, "commands")):
                continue
            fields, body = parts
            if not body:
                self._found[path] = FoundFile("commands", path, "it holds no prompt")
                continue
            command = self._command(fields, body, path, place)
            self._found[path] = FoundFile("commands", path, notes=command.notes)
            self._add(separator.join(path.relative_to(place.path).with_suffix("").parts), command)

    def add_own(self, layers: Sequence[Layer]) -> None:
        """Adds the commands of Kodine's own files, which the layers have merged already."""
        for name, settings in self.settings.command.items():
            defining = [layer for layer in layers if name in layer.content.get("command", ())]
            links = (layer.path for layer in defining if layer.from_project)
            if link := next(filter(self.documents.is_protected, links), None):
                self.documents.sources.warnings.append(f"{link} is left out. {PROTECTED_LINK}")
                continue
            # Any untrusted layer may have set a part of the entry.
            trusted = (None, *self.documents.trusted)
            layer = next((each for each in defining if each.folder not in trusted), defining[-1])
            notes = _notes_on(dict.fromkeys(layer.unused_keys), settings.template)
            settings = settings.model_copy(update={"template": _with_reminder(settings.template)})
            self._add(name, _Command(settings, layer.path, layer.folder, notes))

    def _read(self, path: Path, kind: Kind) -> tuple[dict[str, Any], str] | None:
        self._found[path] = FoundFile(kind, path, "it was not read (see above)")
        if (text := self.documents.read(path)) is None:
            return None
        try:
            fields, body = split_front_matter(text, path)
        except ConfigError as error:
            self.documents.sources.warnings.append(f"A {kind.removesuffix('s')} is off. {error}")
            return None
        return {key.lower().replace("_", "-"): value for key, value in fields.items()}, body

    def _command(self, fields: Mapping[str, Any], body: str, path: Path, place: Place) -> _Command:
        model, model_notes = model_for(str(fields.get("model", "")), self.settings)
        agent = str(fields["agent"]) if "agent" in fields else None
        subtask = _is(fields["subtask"], True) if "subtask" in fields else None
        if fields.get("context") == "fork":
            agent, subtask = agent or "general", True
        elif place.program == "claude":
            # Claude Code runs a command in another agent only when the command forks.
            agent = None
        first_line = body.partition("\n")[0].lstrip("# ")[:100]
        settings = CommandSettings(
            template=_with_reminder(_numbered_from_one(body)),
            description=" ".join(str(fields.get("description", first_line)).split()),
            agent=agent and OUR_AGENTS.get(agent, agent),
            model=model,
            subtask=subtask,
        )
        return _Command(settings, path, place.folder, _notes_on(fields, body) + model_notes)

    def _add(self, name: str, command: _Command) -> None:
        name = "-".join(name.split())
        if earlier := self._commands.get(name):
            found = self._found.get(earlier.path)
            if found and found.kind == "commands":
                self._mark_replaced(earlier.path, command.path)
        self._commands[name] = command

    def _mark_replaced(self, path: Path, winner: Path) -> None:
        # Teams often link one program's folder to another's, and the file is then in force.
        if pathnames.realpath(path) != pathnames.realpath(winner):
            self._found[path] = replace(self._found[path], why_off=f"{winner} takes its place")


def _is(value: object, switch: bool) -> bool:
    """Whether a front matter value spells `switch`, as YAML 1.1 and people do."""
    spellings = ("true", "yes", "on", "1") if switch else ("false", "no", "off", "0")
    return str(value).strip().lower() in spellings


def _notes_on(fields: Mapping[str, Any], template: str) -> tuple[str, ...]:
    notes = [note for key, note in _UNSUPPORTED_KEYS.items() if key in fields]
    if _has_inline_command(template):
        notes.append("Its !`command` parts are not run ahead: the model is told to run them.")
    return tuple(notes)


def _has_inline_command(template: str) -> bool:
    may_have_one = "!`" in template or "```!" in template
    return may_have_one and _INLINE_COMMAND.search(template) is not None


def _with_reminder(template: str) -> str:
    """The template, with a word to the model if it expects the output of commands."""
    return f"{template}\n\n{_NOT_RUN}" if _has_inline_command(template) else template


def _numbered_from_one(template: str) -> str:
    """Claude Code also counts arguments from zero, as `$ARGUMENTS[0]` or `$0`."""

    def next_number(found: re.Match[str]) -> str:
        return f"${int(found[1]) + 1}"

    # In code, `$0` is more often a shell's or awk's.
    if "$0" in template and _FIRST_ARGUMENT.search(without_code(template)):
        template = _NUMBERED_ARGUMENT.sub(next_number, template)
    return _INDEXED_ARGUMENT.sub(next_number, template)
