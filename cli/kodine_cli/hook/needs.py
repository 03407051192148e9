"""States the needs of a client's call, as Kodine's own tool for that job would."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, assert_never

from kodine.permissions.rules import Need
from kodine.tools.access import Access, path_needs
from kodine.workspace.paths import Workspace
from kodine.workspace.spelling import real_path
from kodine.workspace.system import shares
from kodine_cli.hook.events import Call, Kind

if TYPE_CHECKING:
    from kodine.tools.patch.hunks import FilePatch
    from kodine.workspace.system.shells import Dialect

_PATCH_PROGRAMS = ("apply_patch", "applypatch")
_ENVELOPE = re.compile(r"\*\*\* Begin Patch.*\*\*\* End Patch", re.DOTALL)
_INDENTED_HEADER = re.compile(r"(?m)^[^\S\n]+\*\*\* (?:\w+ File|Move to): +(.*\S)")
_LEADING_CD = re.compile(r"""\s*cd +(?:([\w./-]+)|'([^']+)'|"([^"$`\\]+)") *&&""")


class Counterpart(NamedTuple):
    """What rules call the tool of Kodine's that does the same job as a client's."""

    key: str
    names: tuple[str, ...]


COUNTERPARTS: dict[Kind, Counterpart] = {
    "shell": Counterpart("bash", ("run_command",)),
    "powershell": Counterpart("bash", ("run_command",)),
    "read": Counterpart("read", ("read_file",)),
    "write": Counterpart("edit", ("write_file", "write")),
    "edit": Counterpart("edit", ("edit_file",)),
    "patch": Counterpart("edit", ("apply_patch", "patch")),
    "grep": Counterpart("grep", ("search_files",)),
    "glob": Counterpart("glob", ("list_files",)),
    "list": Counterpart("list", ("list_files",)),
    "fetch": Counterpart("webfetch", ("fetch_page",)),
    "search": Counterpart("websearch", ("web_search",)),
}


def needs_of(call: Call, ctx: Access) -> list[Need]:
    """Raises ToolError for a call that Kodine's own tool would refuse to read."""
    tool = COUNTERPARTS[call.kind]
    match call.kind:
        case "shell" | "powershell":
            return _shell_needs(call, ctx)
        case "read" | "write" | "glob" | "list":
            return path_needs(ctx, tool.key, _absolute(call.target, call.cwd), tool.names, "*")
        case "edit":
            path = _absolute(call.target, call.cwd)
            needs = path_needs(ctx, tool.key, path, tool.names, "*")
            return needs + path_needs(ctx, "read", path, grant="*")
        case "patch":
            from kodine.tools.patch.needs import patch_needs

            return patch_needs(_patches(call.target, call.cwd), tool, ctx)
        case "grep":
            from kodine_cli.hook.searches import grep_needs

            return grep_needs(call, _absolute(call.target, call.cwd), tool, ctx)
        case "fetch":
            from kodine.tools.web.addresses import parse_url, url_need

            need = url_need(parse_url(call.target))
            # Claude Code fetches an http address over https.
            secure = need.target.replace("http:", "https:", need.target.startswith("http:"))
            return [replace(need, lookalikes=(*need.lookalikes, secure))]
        case "search":
            return [Need(tool.key, call.target, tool.names, grant="*")]
        case _:
            assert_never(call.kind)


def edited_files(calls: Sequence[Call]) -> dict[Path, bool]:
    """The real paths that the calls are known to write, and whether they call each one new."""
    files: dict[Path, bool] = {}
    for call in calls:
        if call.kind in ("write", "edit"):
            files[real_path(_absolute(call.target, call.cwd))] = False
        for patch in patches_of(call):
            for name in filter(None, (patch.source, patch.target)):
                files[real_path(name)] = name != patch.source
    return files


def patches_of(call: Call) -> "list[FilePatch]":
    """The patches that a call is known to apply, with absolute paths."""
    if call.kind == "patch":
        return _patches(call.target, call.cwd)
    is_command = call.kind in ("shell", "powershell")
    if not is_command or not any(name in call.target for name in _PATCH_PROGRAMS):
        return []
    from kodine.tools.shell.needs import analysis_of

    found = analysis_of(call.target, call.cwd)
    return _shell_patches(call, [command.words for command in found.commands]) or []


def _absolute(path: str, cwd: Path) -> str:
    return Workspace(cwd, cwd).spelled(path).as_posix()


def _patches(text: str, cwd: Path) -> "list[FilePatch]":
    """The files of a patch, with absolute paths."""
    from kodine.tools.patch.hunks import FilePatch
    from kodine.tools.patch.needs import patches_in

    patches = patches_in(text, Workspace(cwd, cwd))
    # Codex can take an indented line for a header, where Kodine's own tool sees only context.
    patches += (FilePatch(name, name, ()) for name in _INDENTED_HEADER.findall(text))
    return [
        replace(
            patch,
            source=patch.source and _absolute(patch.source, cwd),
            target=patch.target and _absolute(patch.target, cwd),
        )
        for patch in patches
    ]


def _shell_needs(call: Call, ctx: Access) -> list[Need]:
    from kodine.tools.shell.needs import line_needs

    shares.check_open(call.cwd.as_posix())
    cwd, names = real_path(call.cwd), COUNTERPARTS["shell"].names
    dialect: Dialect = "powershell" if call.kind == "powershell" else "bash"
    needs = line_needs(ctx, call.target, cwd, names, dialect)
    patches = _shell_patches(call, [need.words for need in needs if need.words])
    tool = COUNTERPARTS["patch"]
    if patches is None:
        target = "apply_patch (the files that it writes are not known until it runs)"
        needs.append(Need(tool.key, target, tool.names, reach="unknown"))
    elif patches:
        from kodine.tools.patch.needs import patch_needs

        needs += patch_needs(patches, tool, ctx)
    return needs


def _shell_patches(call: Call, commands: list[tuple[str, ...]]) -> "list[FilePatch] | None":
    """What a line hands to Codex's `apply_patch` program. None if that cannot be told."""
    programs = [os.path.basename(words[0]) for words in commands if words]
    if not any(program in _PATCH_PROGRAMS for program in programs):
        return []
    folder, moves = call.cwd, programs.count("cd") + programs.count("pushd")
    if leading := _LEADING_CD.match(call.target):
        folder, moves = folder / "".join(filter(None, leading.groups())), moves - 1
    envelope = _ENVELOPE.search(call.target)
    if moves or envelope is None:
        return None
    patches = _patches(envelope[0], folder)
    names = "".join(f"{patch.source}{patch.target}" for patch in patches)
    # The shell may fill in a variable or a command's output.
    is_literal = not re.search("[$`]", names) or re.search(r"""<<-? *['"]""", call.target)
    return patches if is_literal else None
