import re

import anyio
import pytest

import kodine
from support.command import configure, write
from support.mcp_client import ERAS, Mcp, accept
from support.systems import HAS_SYMLINKS

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("settings", "is_listed"),
    [
        ({}, False),
        ({"tools": {"*": True}}, False),
        ({"backlog": {"enabled": True}}, True),
        ({"tools": {"backlog": True}}, True),
        ({"agent": {"build": {"tools": {"backlog": True}}}}, True),
        ({"agent": {"build": {"tools": ["backlog"]}}}, True),
        ({"backlog": True, "tools": {"backlog": False}}, False),
    ],
)
async def test_it_is_off_until_turned_on(project, settings, is_listed):
    configure(settings)
    assert ("backlog" in await project.tools()) == is_listed


async def test_a_list_is_ordered_filtered_and_says_what_waits(backlog, task):
    task(10, after=[2, 3, 99], extra="priority: high\nlabels: [ui]\n")
    task(2, "in progress")
    task("1.10", extra="ordinal: 5\nassignee: @sam\n")
    task(3, "Done", folder="completed")
    task(4, extra="labels: [unclosed\n")
    assert (await backlog("list")).text.split("\n") == [
        "TASK-1.10 [To Do] Work 1.10",
        "TASK-2 [in progress] Work 2",
        "TASK-10 [To Do] Work 10 (high; ui; waits for TASK-2, task-99 (not found))",
        "[task-4 - Work.md is left out: its YAML is not valid near line 6.]",
    ]
    for filters, found in (({"status": "In Progress"}, "TASK-2"), ({"labels": ["UI"]}, "TASK-10")):
        assert [t["id"] for t in (await backlog("list", **filters)).data["tasks"]] == [found]


BEFORE = """\ufeff---
id: task-7
# a comment
title: >-
  A long
  title
status: "To Do"
labels:
- old

# about the next field
custom: {a: 1.10}
---

## Description

Old words.

## Acceptance Criteria

- [ ] first
- [x] second

## Our own section
- [ ] not a criterion
"""
AFTER = """\ufeff---
id: task-7
# a comment
title: 'New: it''s #1'
status: Done
labels:
  - 'yes'

# about the next field
custom: {a: 1.10}
updated_date: 'DATE'
---

## Description

Old words.

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 first
- [ ] #2 second
- [ ] #3 third
<!-- AC:END -->

## Our own section
- [ ] not a criterion

## Implementation Notes

<!-- SECTION:NOTES:BEGIN -->
## Description
\\1

more
<!-- SECTION:NOTES:END -->
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_an_update_keeps_what_it_does_not_understand(backlog, root, ending):
    name = "backlog/tasks/task-7 - Old.md"
    write(root, {name: BEFORE.replace("\n", ending)})
    fields = {"title": "New: it's\n#1", "status": "done", "labels": ["yes"]}
    await backlog("update", id="7", **fields, notes="## Description\n\\1")
    await backlog("update", id="Task-007", criteria=["third"], check=[1], uncheck=[2], notes="more")
    saved = re.sub(r"\d{4}-\d\d-\d\d", "DATE", (root / name).read_bytes().decode())
    assert saved == AFTER.replace("\n", ending)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": "9", "status": "Done"}, "There is no task '9'"),
        ({"id": "../../x", "status": "Done"}, "There is no task"),
        ({"id": "1", "status": "Finished"}, "To Do, In Progress, Done"),
        ({"id": "1", "priority": "urgent"}, "high, medium, low"),
        ({"id": "1", "dependencies": ["9"]}, "There is no task '9'"),
        ({"id": "1", "dependencies": ["2"]}, "cycle: TASK-1 -> TASK-2 -> TASK-1"),
        ({"id": "1", "check": [1]}, "no item #1"),
        ({"id": "1", "notes": "<!-- SECTION:NOTES:END -->"}, "section marks"),
        ({"id": "1", "notes": "x" * (1 << 20)}, "over 1 MB"),
        ({"id": "1", "parent": "2"}, "update takes no `parent`"),
        ({"id": "1"}, "nothing to change"),
        ({"status": "Done"}, "update needs `id`"),
    ],
)
async def test_a_bad_update_changes_nothing(backlog, task, arguments, message):
    path = task(1)
    task(2, after=[1])
    before = path.read_bytes()
    result = await backlog("update", **arguments)
    assert result.is_error
    assert message in result.text
    assert path.read_bytes() == before


async def test_no_id_is_used_twice(backlog, task):
    task(1)
    task(2, folder="completed")
    task(3, folder="archive/tasks")
    made = []

    async def create(title):
        made.append((await backlog("create", title=title)).data["id"])

    async with anyio.create_task_group() as group:
        for title in "abcde":
            group.start_soon(create, title)
    assert sorted(made) == [f"TASK-{number}" for number in range(4, 9)]
    assert (await backlog("create", title="a")).data["id"] == "TASK-9"
    assert (await backlog("create", title="a", parent="1")).data["id"] == "TASK-1.1"


async def test_a_title_cannot_choose_the_folder(backlog):
    result = await backlog("create", title="../../" + "é" * 400)
    assert result.data["path"] == f"backlog/tasks/task-1 - {'é' * 59}.md"


async def test_writes_count_as_edits(task, root):
    path = task(1)
    configure({"backlog": True})
    async with kodine.open_project(root, agent="plan") as project:
        assert "Work 1" in (await project.call("backlog", {"action": "show", "id": "1"})).text
        for arguments in ({"action": "update", "id": "1"}, {"action": "create"}):
            result = await project.call("backlog", arguments | {"title": "x"})
            assert "needs approval" in result.text
    assert list(path.parent.iterdir()) == [path]
    assert "Work 1" in path.read_text()


async def test_protected_files_stay_hidden(backlog, task, root):
    task(1)
    write(root, {".env": "---\ntitle: hunter2\n---\n"})
    if HAS_SYMLINKS:
        (root / "backlog/tasks/task-2 - Link.md").symlink_to(root / ".env")
    configure({"backlog": True, "permission": {"read": {"backlog/tasks/task-1*": "deny"}}})
    for result in [await backlog("list"), *[await backlog("show", id=n) for n in "12"]]:
        assert "Work 1" not in result.text
        assert "hunter2" not in result.text


@pytest.mark.parametrize("era", ERAS)
def test_a_first_task_is_approved_once_over_mcp(root, era):
    configure({"backlog": True})
    with Mcp(root, "--structured", era=era, on_form=accept()) as client:
        client.call("backlog", action="create", title="First")
        listed = client.call("backlog", action="list")["structuredContent"]
    assert [task["title"] for task in listed["tasks"]] == ["First"]
    (form,) = client.forms
    assert "+title: First" in form["message"]
    assert "backlog/config.yml" in form["message"]


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        *((text, text) for text in ("Fix: colon", "[API] thing", "Handle #12", "#12 first")),
        *((text, text) for text in ("`a` & *b*", "@sam's {x}", '"Save" fails on "a"', "> 5 items")),
        ("Fix: a title\n  of two lines", "Fix: a title of two lines"),
        ("'It''s #1' # a comment", "It's #1"),
        ('"a \\"b\\""', 'a "b"'),
        (">-\n  Folded: by\n  Backlog.md", "Folded: by Backlog.md"),
    ],
)
async def test_a_hand_typed_title_is_text(backlog, task, typed, title):
    path = task(1)
    path.write_text(path.read_text().replace("Work 1", typed), newline="\r\n")
    assert (await backlog("list")).text == f"TASK-1 [To Do] {title}"
    assert not (await backlog("update", id="1", status="In Progress")).is_error
    assert f"title: {typed}\n" in path.read_text()
