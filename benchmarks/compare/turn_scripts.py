"""Scripted turns on Django, with each step as a call of Kodine's tools and of OpenCode's."""

import random
import re
from dataclasses import dataclass

STEPS = 90
MIXES = {
    "mixed work": {"read": 25, "range": 25, "search": 20, "command": 15, "edit": 13, "write": 2},
    "edits and commands": {
        "read": 15,
        "range": 15,
        "search": 10,
        "command": 30,
        "edit": 24,
        "write": 6,
    },
    "file reads": {"read": 1},
}
"""The share of each kind of step."""
_COMMANDS = (
    "ls -l {folder}",
    "wc -l {folder}/*.py",
    "grep -nE '^ *(class|def) ' {file}",
    "python -m dis {file} | sed -n 1,120p",
    "python -m ast {file} | sed -n 1,60p",
)


@dataclass(frozen=True)
class Step:
    remark: str
    kodine: tuple[str, dict]
    opencode: tuple[str, dict]
    """Its `filePath` is relative, and is made absolute for the copy that OpenCode works in."""


def script(django, mix, seed):
    """The steps of one turn. A file is edited only after it has been read, and at most once."""
    draw = random.Random(seed)
    files = sorted(django.glob("django/**/*.py"))
    # Each of these fits in one answer of either program, so both see the same text.
    whole = [file for file in files if 2000 <= file.stat().st_size <= 30_000]
    large = [file for file in files if file.stat().st_size > 15_000]
    draw.shuffle(whole)
    steps, editable = [], []
    for kind in draw.choices(list(MIXES[mix]), list(MIXES[mix].values()), k=STEPS):
        if kind == "edit" and editable:
            steps.append(_edit(editable.pop(), django, draw))
        elif kind == "range":
            steps.append(_range(draw.choice(large), django, draw))
        elif kind == "search":
            steps.append(_search(draw.choice(large), draw))
        elif kind == "command":
            steps.append(_command(draw.choice(whole).relative_to(django), draw))
        elif kind == "write":
            steps.append(_write(f"tests/added_{len(steps)}.py", draw.choice(large)))
        else:
            editable.append(whole.pop())
            path = str(editable[-1].relative_to(django))
            ours, theirs = ("read_file", {"path": path}), ("read", {"filePath": path})
            steps.append(Step(f"I will read {path} next.", ours, theirs))
    return steps


def _range(file, django, draw):
    path, length = str(file.relative_to(django)), len(file.read_text().splitlines())
    lines = {"offset": draw.randint(1, max(1, length - 200)), "limit": draw.randint(40, 200)}
    ours, theirs = ("read_file", {"path": path, **lines}), ("read", {"filePath": path, **lines})
    return Step(f"One part of {path} matters here.", ours, theirs)


def _search(file, draw):
    name = draw.choice(re.findall(r"(?:def|class) ([A-Za-z]\w{5,})", file.read_text()) or ["Model"])
    query = {"pattern": name, "path": "django"}
    ours = "search_files", query | {"case_sensitive": True}
    return Step(f"Let me see where {name} is used.", ours, ("grep", query))


def _command(path, draw):
    command = {"command": draw.choice(_COMMANDS).format(file=path, folder=path.parent)}
    theirs = "bash", command | {"description": "Inspect the code"}
    return Step("A command will check that.", ("run_command", command), theirs)


def _edit(file, django, draw):
    path, text = str(file.relative_to(django)), file.read_text()
    lines = text.splitlines(keepends=True)
    blocks = ("".join(lines[start : start + 6]) for start in range(len(lines) - 6))
    old = draw.choice([block for block in blocks if text.count(block) == 1])
    new = f"# These lines were checked against their callers.\n{old}"
    ours = "edit_file", {"path": path, "old_string": old, "new_string": new}
    theirs = "edit", {"filePath": path, "oldString": old, "newString": new}
    return Step(f"Now I can change {path}.", ours, theirs)


def _write(path, source):
    content = "".join(f"# {line}\n" for line in source.read_text().splitlines()[:100])
    ours = "write_file", {"path": path, "content": content}
    return Step(f"I will add {path}.", ours, ("write", {"filePath": path, "content": content}))
