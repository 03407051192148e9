"""Turns a move into the plan that the gate writes."""

import keyword
import posixpath
from typing import TYPE_CHECKING

from kodine.errors import ToolError
from kodine.events import Change, Location
from kodine.index.editing.edits import Moving
from kodine.index.editing.moving import files, symbols
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.files import Reach
from kodine.index.editing.moving.python_modules import PYTHON
from kodine.index.editing.moving.web_files import WEB
from kodine.index.languages import language_of
from kodine.index.state.tracker import only_sources
from kodine.index.unread import find_unread
from kodine.permissions.guards import is_secret
from kodine.tools.base import Plan, reporting
from kodine.tools.files.rewriting import encoded
from kodine.tools.refactor.move_paths import inside, relocation_of
from kodine.tools.refactor.move_report import report
from kodine.tools.refactor.workbench import Workbench
from kodine.workspace.files import mode_of
from kodine.workspace.identity import path_key
from kodine.workspace.recipient import mention
from kodine.workspace.ripgrep import argument_batches
from kodine.workspace.spelling import ignores_case
from kodine.workspace.system import pathnames
from kodine.workspace.text import Encoding

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration


async def plan_file_move(bench: Workbench, path: str, new_path: str, *, is_dry: bool) -> Plan:
    relocation = await relocation_of(bench.ctx, path, new_path)
    key = relocation.old, relocation.new, *relocation.files
    reach = await bench.about_project(("reach", key), lambda n: files.reach_of(n, relocation))
    gaps = await _load(bench, reach)
    moving = await bench.about_project(
        key, lambda n: files.move_files(_draft(bench, n), relocation)
    )
    return await _plan(bench, moving, reach, gaps, is_dry=is_dry)


async def plan_module_rename(bench: Workbench, path: str, new: str, *, is_dry: bool) -> Plan:
    """A module is renamed by moving its file, and a package by moving its folder."""
    folder, name = posixpath.split(path)
    stem, dot, suffix = name.partition(".")
    is_python = path.endswith(PYTHON)
    if not (is_python or path.endswith(WEB)):
        shown = bench.ctx.workspace.display(path)
        raise ToolError(
            f"That names the file {shown}. Move it, or its folder, with {mention('move_file')}."
        )
    word = new if is_python else new.replace("-", "_")
    if not word.isidentifier() or (is_python and keyword.iskeyword(word)):
        raise ToolError(
            f"{new[:80]!r} is not a valid name. Give one word, or use {mention('move_file')}."
        )
    if stem in ("__init__", "index") and folder:
        path, new_path = folder, posixpath.join(posixpath.dirname(folder), new)
    else:
        new_path = posixpath.join(folder, new + dot + suffix)
    source, target = (pathnames.join(bench.ctx.workspace.root, name) for name in (path, new_path))
    return await plan_file_move(bench, source, target, is_dry=is_dry)


async def plan_symbol_move(bench: Workbench, new_file: str, *, is_dry: bool) -> Plan:
    workspace = bench.ctx.workspace
    new_file = pathnames.with_slashes(new_file)
    if not new_file or new_file.endswith("/") or workspace.resolve(new_file).is_dir():
        raise ToolError("Give a file as `new_file`. It need not exist.")
    target = workspace.relative(inside(bench.ctx, new_file))

    def reach_of(navigator: "Navigator", symbol: "Declaration", _: str) -> Reach:
        return symbols.reach_of(navigator, symbol, target)

    reach = await bench.about_symbol(("reach", target), reach_of)
    gaps = await _load(bench, reach)

    def move(navigator: "Navigator", symbol: "Declaration", _: str) -> Moving:
        return symbols.move_symbol(_draft(bench, navigator), symbol, target)

    moving = await bench.about_symbol(("move", target), move)
    return await _plan(bench, moving, reach, gaps, is_dry=is_dry)


async def _load(bench: Workbench, reach: Reach) -> list[str]:
    """Loads the files within reach. Gives the reasons why some may be missing."""
    # An edit of every import assumes that there are no others.
    bench.view.is_negative = True
    root = bench.ctx.workspace.root
    found, gap = await find_unread(bench.view, root, reach.words, None, ())
    importers, other_gap = await _importers_in_any_case(bench, reach.words)
    gap = gap or other_gap
    paths = [path for path in (*reach.paths, *importers) if (root / path).is_file()]
    # A file of secrets holds no code, and whether it holds a word must not show.
    holders = [file for file in found if not is_secret(file.path)]
    await bench.load([*paths, *(file.path for file in holders)])
    wanted = [*filter(language_of, paths), *(file.path for file in holders if file.may_hold_uses)]
    gaps = [f"in the search for mentions, {gap}"] if gap else []
    if not all(path in bench.files for path in wanted):
        gaps.append("files that could not be searched may have to follow")
    return gaps


async def _importers_in_any_case(bench: Workbench, words: list[str]) -> tuple[list[str], str]:
    """Where the disk lets `./cart` lead to `Cart.ts`, the scripts that quote a word in any case."""
    workspace = bench.ctx.workspace
    if not (words and ignores_case(workspace.root.as_posix())):
        return [], ""
    arguments = ["--files-with-matches", "--null", "--ignore-case", *only_sources(WEB, ())]
    outputs = [
        await bench.ctx.ripgrep.run([*arguments, *patterns], workspace.root)
        for patterns in argument_batches([rf"--regexp=[\x22'`]\S*\b{word}\b" for word in words])
    ]
    paths = (workspace.relative(path) for output in outputs for path in output.paths())
    return [path for path in paths if not is_secret(path)], max(output.gap for output in outputs)


def _draft(bench: Workbench, navigator: "Navigator") -> Draft:
    return Draft(navigator, {path: file.text for path, file in bench.files.items()}, bench.admits)


async def _plan(
    bench: Workbench, moving: Moving, reach: Reach, gaps: list[str], *, is_dry: bool
) -> Plan:
    workspace = bench.ctx.workspace
    origins = {new: old for old, new in moving.moves.items()}
    notes = [await bench.generated_note(origins.get(path, path) for path in moving.texts)]
    notes += moving.notes
    for word in reach.words[:1]:
        notes += await bench.notes(word)
    known = bench.files.keys() | origins.keys()
    created = [path for path in moving.texts if path not in known]
    result = report(workspace, moving, created, gaps, notes, is_dry=is_dry)
    if is_dry:
        return Plan(f"Preview: Move {moving.title}", reporting(result))
    first_lines = {site.path: site.line for site in reversed(moving.sites)}
    places = [Location(workspace.root / path, line) for path, line in first_lines.items()]
    changes = await _changes(bench, moving)
    return Plan(f"Move {moving.title}", reporting(result), tuple(changes), tuple(places[::-1]))


async def _changes(bench: Workbench, moving: Moving) -> list[Change]:
    """Deletions come last, so that a crash during a move cannot lose a file."""
    root, changes = bench.ctx.workspace.root, []
    for old, new in moving.moves.items():
        file, text = bench.files.get(old), moving.texts.get(new)
        before = file.content if file else await bench.ctx.files.read(root / old)
        after = file.edited(text, "").after if file and text is not None else before
        if path_key(root / old) == path_key(root / new):
            changes.append(Change(root / old, before, after, new_spelling=root / new))
            continue
        changes += [Change(root / new, None, after, mode_of(root / old))]
        changes += [Change(root / old, before, None)]
    arrived = set(moving.moves.values())
    for path, text in moving.texts.items():
        if path in arrived:
            continue
        if (file := bench.files.get(path)) is None:
            changes.append(Change(root / path, None, encoded(text or "", Encoding())))
        elif text is None:
            changes.append(Change(file.path, file.content, None))
        else:
            added = "".join(character for character in set(text) if character not in file.text)
            changes.append(file.edited(text, added))
    return sorted(changes, key=lambda change: change.after is None)
