"""Makes moves drawn at random in a real project, and asks its compiler what broke.

    python benchmarks/moves.py commons-io
    python benchmarks/moves.py rxjs --tools node_modules/.bin
    python benchmarks/moves.py FOLDER --sources 'src/**/*.ts*' --check 'tsc --noEmit'

The projects and their checks are those of renames.py. In `--check`, `{files}` stands for the
sources as they are after the move. Each move is made by itself in a fresh copy, through
`kodine mcp`. Of every five, two move a file, one a folder, and two a top-level definition. The
new place is a new or an existing folder, and for a definition a new or an existing file. A move is

    clean      if nothing new fails,
    listed     if its answer lists the site of every new failure,
    refused    if the tool would not make it, and otherwise
    broken.

With `--control`, each move is also made with no import changed. Where the checker passes that too,
a clean move proves little.
"""

import argparse
import os
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kodine.index.extraction import outline
from kodine.index.facts import Definition
from kodine.index.languages import language_of
from renames import Answer, Project, add_project_options, chosen_project, copy, run_checks
from support.mcp_client import Mcp, accept, text_of

KINDS = ("file", "symbol", "folder", "file", "symbol")
PLACE = re.compile(r"^(?:e: |vet: )?(?:file://)?(?:\./)?(\S+?)[:(](\d+)\b\S*")


class Move(NamedTuple):
    tool: str
    arguments: dict
    definition: Definition | None = None

    def __str__(self) -> str:
        return " ".join([self.tool, *(f"{key}={value}" for key, value in self.arguments.items())])


def draw(project: Project, seed: int, count: int) -> list[Move]:
    """The draw looks at no import, so it cannot favour the moves that are easy."""
    chance = random.Random(seed)
    paths = sorted(path for path in project.folder.glob(project.sources) if path.is_file())
    files = [PurePosixPath(path.relative_to(project.folder)) for path in paths]
    files = [file for file in files if file.stem not in ("__init__", "package-info", "module-info")]
    folders = sorted({file.parent for file in files})
    top = PurePosixPath(os.path.commonpath(folders))
    moves: list[Move] = []
    while len(moves) < count:
        kind, file, other = (
            KINDS[len(moves) % len(KINDS)],
            chance.choice(files),
            chance.choice(files),
        )
        place = chance.choice([other.parent, other.parent / "zq", file.parent / "zq"])
        if kind == "symbol":
            move = _symbol_move(project, chance, file, other, place)
        elif kind == "folder":
            folder = chance.choice(folders)
            new = chance.choice([place / folder.name, folder.with_name(f"{folder.name or 'a'}zq")])
            move = None if folder == top else _path_move(project, folder, new)
        else:
            is_renamed = file.suffix != ".java" and chance.random() < 0.5
            move = _path_move(
                project, file, place / (f"zq{file.name}" if is_renamed else file.name)
            )
        moves += [move] if move else []
    return moves


def _path_move(project: Project, old: PurePosixPath, new: PurePosixPath) -> Move | None:
    if new.is_relative_to(old) or (project.folder / new).exists():
        return None
    return Move("move_file", {"path": str(old), "new_path": str(new)})


def _symbol_move(
    project: Project,
    chance: random.Random,
    file: PurePosixPath,
    other: PurePosixPath,
    place: PurePosixPath,
) -> Move | None:
    content = (project.folder / file).read_bytes()
    definitions = outline(language_of(str(file)), str(file), content).definitions
    # What is indented stands under a condition, as a script's own variables do.
    lines = content.splitlines()
    named = [d for d in definitions if not d.container and not lines[d.line - 1][:1].isspace()]
    named = [d for d in named if d.name.isidentifier()]
    if not (named := [d for d in named if not d.name.endswith("__") and d.name != "default"]):
        return None
    found = chance.choice(named)
    if file.suffix == ".java":
        new = place / f"{found.name}.java"
    elif chance.random() < 0.5 and other.suffix == file.suffix:
        new = other
    else:
        new = place / f"zq{'_test' * file.stem.endswith('_test')}{file.suffix}"
    target = {"symbol": found.name, "file": str(file), "line": found.line}
    return None if new == file else Move("move_symbol", {**target, "new_file": str(new)}, found)


def make(move: Move, root: Path) -> Answer:
    with Mcp(root, "--structured", on_form=accept()) as server:
        result = server.call(move.tool, **move.arguments)
    return Answer(text_of(result), {} if result.get("isError") else result["structuredContent"])


def make_carelessly(move: Move, root: Path) -> None:
    """Moves the file or the definition's lines, and nothing else."""
    if move.definition is None:
        os.renames(root / move.arguments["path"], root / move.arguments["new_path"])
        return
    source, target = root / move.arguments["file"], root / move.arguments["new_file"]
    lines = source.read_bytes().splitlines(keepends=True)
    start, end = move.definition.start_line - 1, move.definition.end_line
    source.write_bytes(b"".join(lines[:start] + lines[end:]))
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("ab") as stream:
        stream.writelines([b"\n", *lines[start:end]])


def essence(failure: str) -> str:
    """Its message with no place, path or package, so that an old failure that moves is the same."""
    return re.sub(r"(?:[\w@-]+[./])+(?=\w)|zq", "", PLACE.sub("", failure))


def new_failures(project: Project, root: Path, known: list[str]) -> list[str]:
    lines = run_checks(project, root)
    surplus = Counter(map(essence, lines)) - Counter(map(essence, known))
    # Of several with one message, the new ones are those whose file did not have it.
    old = {(PLACE.sub(r"\1", line).split()[0], essence(line)) for line in known}
    suspects = [line for line in lines if essence(line) in surplus]
    fresh = [s for s in suspects if (PLACE.sub(r"\1", s).split()[0], essence(s)) not in old]
    return fresh or suspects


def is_listed(failure: str, answer: Answer) -> bool:
    place = PLACE.match(failure)
    sites = [site for site in answer.data["unchanged"] if site["reason"] != "prose"]
    return bool(place) and any((s["path"], s["line"]) == (place[1], int(place[2])) for s in sites)


def judge(project: Project, root: Path, move: Move, known: list[str]) -> str:
    copy(project.folder, root)
    answer = make(move, root)
    new = new_failures(project, root, known) if answer.data else []
    unlisted = [failure for failure in new if not is_listed(failure, answer)]
    verdict = "broken" if unlisted else "listed" if new else "clean" if answer.data else "refused"
    left = dict(Counter(site["reason"] for site in answer.data.get("unchanged", ())))
    outcome = f"{answer.data['total']} sites, left {left}" if answer.data else answer.text
    print(f"{verdict} {move}: {outcome}", flush=True)
    print(*(f"    {line[:260]}\n" for line in (unlisted or new)[:3]), sep="", end="", flush=True)
    return verdict


def checker_notices(project: Project, root: Path, move: Move, known: list[str]) -> bool:
    copy(project.folder, root)
    make_carelessly(move, root)
    return bool(new_failures(project, root, known))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add_project_options(parser)
    parser.add_argument("--control", action="store_true")
    options = parser.parse_args()
    project = chosen_project(parser, options)
    moves = draw(project, options.seed, options.count)
    with tempfile.TemporaryDirectory() as work:
        for kind in ("CACHE", "CONFIG", "DATA"):
            os.environ[f"XDG_{kind}_HOME"] = work
        root = Path(work).resolve() / "project"
        copy(project.folder, root)
        known = run_checks(project, root)
        print(f"{project.name}: {len(known)} failures before any move", flush=True)
        verdicts = Counter(judge(project, root, move, known) for move in moves)
        print(project.name, dict(verdicts), flush=True)
        if options.control:
            noticed = sum(checker_notices(project, root, move, known) for move in moves)
            print(f"the control fails for {noticed} of {len(moves)}")
    return int("broken" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
