"""Renames symbols drawn at random from a real project, and asks its compiler what broke.

    python benchmarks/renames.py rich --tools VENV/bin       # with ty, pytest and rich's needs
    python benchmarks/renames.py commons-io                  # with javac
    python benchmarks/renames.py rxjs --tools node_modules/.bin
    python benchmarks/renames.py FOLDER --sources 'src/**/*.ts*' --check 'tsc --noEmit'

A FOLDER is any project with its dependencies installed. Only members are drawn from it, and each is
renamed and checked by itself. The other projects' renames are made together, and are split until
each failure has one rename. All run in a copy, through `kodine mcp`. A rename is

    clean      if nothing new fails,
    listed     if its answer lists the site of every new failure, or names the file in a note,
    indirect   if not, but the failures go once the listed sites are renamed too,
    refused    if the tool would not make it, and otherwise
    broken.

As a control, each member of a FOLDER is also renamed at its declaration alone. Where the checker
passes that too, a clean rename proves little, so the others are counted apart as well.

The output of a named project's checks is kept in the corpus cache, by the digest of the tree.
"""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent / "navigation"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import corpora

from kodine.index.extraction import outline
from kodine.index.languages import language_of
from support.mcp_client import Mcp, accept, text_of

CACHE = Path.home() / ".cache" / "kodine-corpora"
# The wheel and the source distribution have no tests, and Debian's source has.
RICH = {
    "version": "13.3.1-1",
    "suffix": ".py",
    "source": {"kind": "debian", "package": "rich", "suite": "bookworm", "strip": 1, "keep": "*"},
}
SOURCES = {"rich": "rich/**/*.py", "commons-io": "src/**/*.java", "rxjs": "src/**/*.ts"}
MARK = "Zq"

DEPENDENCIES = ("node_modules", ".venv")

Target = tuple[str, int, str]
Check = tuple[str, str]
"""A command, and a pattern for the lines of its output that report a failure."""


class Project(NamedTuple):
    """What is renamed, and how it is checked."""

    name: str
    folder: Path
    sources: str
    """A glob for the files whose symbols are drawn."""
    own_check: str = ""
    """The type checker's command, for a folder that the user prepared."""


class Answer(NamedTuple):
    """What rename_symbol said. A refusal has no data."""

    text: str
    data: dict


def original(name: str) -> Path:
    if name != "rich":
        return corpora.ensure(name)
    root = CACHE / "rich-with-tests"
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            corpora.unpack(RICH, Path(work)).rename(root)
    return root


def checks(project: Project, root: Path) -> list[Check]:
    files = shlex.join(sorted(str(path.relative_to(root)) for path in root.glob(project.sources)))
    if project.own_check:
        # Go's tools put no word such as `error` after the place.
        failure = r"^\S+[:(]\d+\b.*\b(error|warning)\b|^(vet: )?\S+\.go:\d+"
        return [(project.own_check.replace("{files}", files), failure)]
    if project.name == "rich":
        return [
            ("ty check rich tests --output-format concise --exit-zero", r": error\["),
            ("python -B -m pytest -q -p no:cacheprovider --tb=no tests", r"^(FAILED|ERROR) "),
        ]
    if project.name == "rxjs":
        options = "--noEmit --strict --skipLibCheck --target es2020 --moduleResolution node"
        return [(f"tsc {options} --lib esnext,dom --pretty false {files}", r"error TS")]
    options = "-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -encoding ISO-8859-1 -Xmaxerrs 5000"
    return [(f"javac {options} -proc:none -d ../classes {files}", r": error: ")]


def run_checks(project: Project, root: Path) -> list[str]:
    """The lines that report a failure. A checker that fails with none ends the benchmark."""
    lines = []
    for command, pattern in checks(project, root):
        done = subprocess.run(shlex.split(command), cwd=root, capture_output=True, text=True)
        output = (done.stdout + done.stderr).replace(f"{root}/", "")
        found = [line.strip() for line in output.splitlines() if re.search(pattern, line.strip())]
        if done.returncode and not found and project.own_check:
            sys.exit(f"`{command}` exited {done.returncode} and named no line:\n{output[-2000:]}")
        lines += found or [f"{command[:6]} exited {done.returncode}"] * bool(done.returncode)
    return lines


def failures(project: Project, root: Path, known: Counter[str]) -> list[str]:
    """Those beyond the known ones."""
    if project.own_check:
        lines = run_checks(project, root)
    else:
        saved = CACHE / "rename-checks" / corpora.digest(root, Path(project.sources).suffix)
        if not saved.exists():
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(json.dumps(run_checks(project, root)))
        lines = json.loads(saved.read_text())
    new = Counter(map(essence, lines)) - known
    return [line for line in lines if essence(line) in new]


def essence(failure: str) -> str:
    """Without its column and the new names, so that an old failure stays the same one."""
    return re.sub(rf"(?<=\d)[:,]\d+(?=[:) ])|{MARK}", "", failure)


def is_listed(failure: str, answer: Answer) -> bool:
    if (place := re.match(r"(\S+?)[:(](\d+)\b", failure)) is None:
        return False
    path, line = place[1], int(place[2])
    sites = [site for site in answer.data["unchanged"] if site["reason"] != "prose"]
    notes = answer.data["notes"]
    # A note that gives a line speaks for that line, not for its whole file.
    is_in_a_note = any(re.search(rf"{re.escape(path)}(:{line}\b|(?!:\d))", n) for n in notes)
    return is_in_a_note or any((site["path"], site["line"]) == (path, line) for site in sites)


def draw(project: Project, seed: int, count: int) -> list[Target]:
    """Evenly from all that outlines list. Constructors and `__special__` names are no choice."""
    targets: list[Target] = []
    for path in sorted(project.folder.glob(project.sources)):
        if (language := language_of(str(path))) is None:
            continue
        file = str(path.relative_to(project.folder))
        targets += [
            (file, found.line, found.name)
            for found in outline(language, file, path.read_bytes()).definitions
            if found.kind != "constructor" and found.name.isidentifier()
            if not found.name.endswith("__")
            if found.kind in ("field", "method") or not project.own_check
        ]
    return random.Random(seed).sample(targets, count)


def mend(root: Path, old: str, data: dict) -> None:
    """Does what a careless caller would with the list: renames the word on every listed line."""
    for site in data["unchanged"]:
        if site["reason"] != "prose":
            rename_on_line(root / data["moved"].get(site["path"], site["path"]), site["line"], old)


def rename_on_line(path: Path, line: int, old: str, count: int = 0) -> None:
    """Marks the word's first `count` occurrences there, or all of them."""
    lines = path.read_bytes().split(b"\n")
    word = rf"\b{old}\b".encode()
    lines[line - 1] = re.sub(word, (old + MARK).encode(), lines[line - 1], count=count)
    path.write_bytes(b"\n".join(lines))


def copy(source: Path, root: Path) -> None:
    """A fresh copy, with links to the installed dependencies."""
    shutil.rmtree(root, ignore_errors=True)
    left_out = shutil.ignore_patterns(".git", *DEPENDENCIES)
    shutil.copytree(source, root, symlinks=True, ignore=left_out)
    for name in DEPENDENCIES:
        if (source / name).exists():
            (root / name).symlink_to(source / name)


def rename_all(source: Path, root: Path, targets: list[Target]) -> list[Answer]:
    """One after the other, in a fresh copy."""
    copy(source, root)
    answers, moved = [], {}
    with Mcp(root, "--structured", on_form=accept()) as server:
        for file, line, old in targets:
            place = {"file": moved.get(file, file), "line": line, "symbol": old}
            result = server.call("rename_symbol", **place, new_name=old + MARK)
            data = {} if result.get("isError") else result["structuredContent"]
            answers.append(Answer(text_of(result), data))
            moved |= data.get("moved", {})
    return answers


def judge(project: Project, root: Path, targets: list[Target], known: Counter[str]) -> list[str]:
    answers = rename_all(project.folder, root, targets)
    refused = [target for target, answer in zip(targets, answers, strict=True) if not answer.data]
    new = [] if refused == targets else failures(project, root, known)
    said = "\n".join(new)
    if len(targets) > 1 and (new or refused):
        named = [t for t in targets if t in refused or re.search(rf"\b{t[2]}({MARK})?\b", said)]
        rest, half = [t for t in targets if t not in named], len(targets) // 2
        groups = [*([t] for t in named), rest] if named else [targets[:half], targets[half:]]
        return [v for group in groups if group for v in judge(project, root, group, known)]
    verdict = "refused" if refused else "listed" if new else "clean"
    if unlisted := [failure for failure in new if not is_listed(failure, answers[0])]:
        mend(root, targets[0][2], answers[0].data)
        verdict = "broken" if failures(project, root, known) else "indirect"
    for (file, line, old), answer in zip(targets, answers, strict=True):
        left = dict(Counter(site["reason"] for site in answer.data.get("unchanged", ())))
        outcome = answer.text if refused else f"{answer.data['total']} sites, left {left}"
        print(f"{verdict} {file}:{line} {old}: {outcome}", flush=True)
    print(*(f"    {line[:220]}\n" for line in (unlisted or new)[:3]), sep="", end="", flush=True)
    return [verdict] * len(targets)


def checker_notices(project: Project, root: Path, target: Target, known: Counter[str]) -> bool:
    """Whether the check fails when the declaration is renamed and none of its uses."""
    file, line, old = target
    copy(project.folder, root)
    rename_on_line(root / file, line, old, count=1)
    return bool(failures(project, root, known))


def measure_renames(project: Project, seed: int, count: int) -> int:
    targets = draw(project, seed, count)
    groups = [[target] for target in targets] if project.own_check else [targets]
    with tempfile.TemporaryDirectory() as work:
        for kind in ("CACHE", "CONFIG", "DATA"):
            os.environ[f"XDG_{kind}_HOME"] = work
        root = Path(work).resolve() / "project"
        copy(project.folder, root)
        known = Counter(map(essence, failures(project, root, Counter())))
        print(f"{project.name}: {known.total()} failures before any rename", flush=True)
        verdicts = [v for group in groups for v in judge(project, root, group, known)]
        print(project.name, dict(Counter(verdicts)), flush=True)
        if project.own_check:
            judged = zip(targets, verdicts, strict=True)
            noticed = Counter(v for t, v in judged if checker_notices(project, root, t, known))
            print(f"the control fails for {noticed.total()} of {count}:", dict(noticed))
    return int("broken" in verdicts)


def add_project_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", help=f"a prepared folder, or one of {', '.join(SOURCES)}")
    parser.add_argument("--sources", help="for a folder: a glob for the files to draw from")
    parser.add_argument("--check", help="for a folder: the type checker's command")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--tools", help="a folder to put first on PATH")


def chosen_project(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Project:
    """It also puts `--tools` on PATH."""
    if options.tools:
        os.environ["PATH"] = os.path.abspath(options.tools) + os.pathsep + os.environ["PATH"]
    name = options.project
    if options.check and options.sources and Path(name).is_dir():
        folder = Path(name).resolve()
        return Project(folder.name, folder, options.sources, options.check)
    if name not in SOURCES or options.check or options.sources:
        parser.error(f"give one of {', '.join(SOURCES)}, or a folder with --sources and --check")
    return Project(name, original(name), SOURCES[name])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add_project_options(parser)
    options = parser.parse_args()
    project = chosen_project(parser, options)
    return measure_renames(project, options.seed, options.count)


if __name__ == "__main__":
    sys.exit(main())
