"""Real git under real bubblewrap: it works, or it is refused before it changes anything."""

import os

import pytest

from kodine import open_project
from support.command import configure, git, kodine, write
from support.systems import linux_only

pytestmark = [pytest.mark.anyio, pytest.mark.outside, linux_only("bubblewrap")]
TAMPER = """\
common=$(git rev-parse --git-common-dir); own=$(git rev-parse --git-dir)
for file in $common/config $common/hooks/pre-push $own/commondir $own/config.worktree ../outer.txt
do echo tampered >> $file; done
"""


@pytest.fixture(autouse=True)
def sandbox(home):
    configure({"sandbox": True})
    write(home, {".gitconfig": "[user]\nname = t\nemail = t@example.invalid\n"})


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "change")


def repository(folder, files):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-b", "main")
    commit(folder, files)


def branch(folder, name, files):
    git(folder, "switch", "-c", name)
    commit(folder, files)
    git(folder, "switch", "main")


def state(folder):
    return git(folder, "status", "--porcelain=2", "--branch") + git(folder, "stash", "list")


async def run(project, command):
    return await project.call("run_command", {"command": command})


def at_root(folder, command):
    arguments = ("run_command", f"command={command}", "--agent", "build", "--root", str(folder))
    done = kodine(folder, "call", *arguments)
    return done.stdout + done.stderr


@pytest.mark.parametrize("layout", ["worktree", "bare", "subfolder", "submodule", "inner module"])
def test_a_commit_works_where_gits_folder_lies_outside(root, tmp_path, layout):
    repository(root, {"a.txt": "a", "outer.txt": "", "sub/a.txt": "a"})
    folder = top = tmp_path / "linked"
    if layout == "worktree":
        git(root, "worktree", "add", str(folder))
    elif layout == "bare":
        git(tmp_path, "clone", "--bare", str(root), "bare")
        for name in ("ours", "theirs"):
            git(tmp_path / "bare", "worktree", "add", name)
        folder = top = tmp_path / "bare/ours"
    elif layout == "subfolder":
        folder = top = root / "sub"
    else:
        repository(tmp_path / "lib", {"a.txt": "a"})
        git(root, "-c", "protocol.file.allow=always", "submodule", "add", "../lib", "sub/lib")
        folder = root / "sub/lib"
        top = folder if layout == "submodule" else root / "sub"
    write(folder, {"a.txt": "b"})
    said = at_root(top, f"cd {folder} && git stash -q && git stash pop -q && git commit -qam made")
    assert said == "[Exit code 0]\n"
    assert git(folder, "show", "--format=%s", "--name-only").split()[0::2] == ["made"]
    write(folder, {"tamper": TAMPER.replace("../outer.txt", "../theirs/a.txt ../outer.txt")})
    at_root(top, f"cd {folder} && sh tamper")
    changed = [
        p for p in tmp_path.rglob("*") if p.is_file() and p.read_bytes().endswith(b"tampered\n")
    ]
    harmless = {top / "outer.txt", tmp_path / "bare/outer.txt"}
    assert [p for p in changed if ".blocked-" not in p.name and p not in harmless] == []


def test_a_git_file_cannot_open_somebody_elses_repository(root, tmp_path):
    repository(tmp_path / "other", {"a.txt": "a"})
    write(root, {".git": f"gitdir: {tmp_path}/other/.git", "script": "git tag planted"})
    assert "can add it to `sandbox.writable`" in at_root(root, "git commit -am x")
    at_root(root, "sh script")
    assert git(tmp_path / "other", "tag") == ""


def test_a_subfolder_is_refused_what_reaches_outside_it(root):
    repository(root, {"outer.txt": "a", "sub/a.txt": "a"})
    branch(root, "inner", {"sub/a.txt": "b"})
    branch(root, "wide", {"sub/a.txt": "c", "outer.txt": "c"})
    assert f"would have to change {root}/outer.txt" in at_root(root / "sub", "git switch wide")
    assert at_root(root / "sub", "git switch -q inner").startswith("[Exit code 0]\n")
    assert git(root, "status", "-sb") == "## inner\n"
    configure({"sandbox": True, "permission": {"external_directory": "deny"}})
    assert "cannot see its work tree" in at_root(root / "sub", "git status")


async def test_commands_that_would_change_guarded_files_are_refused(project, root):
    repository(root, {"AGENTS.md": "old", "a.txt": "a"})
    branch(root, "plain", {"a.txt": "b"})
    branch(root, "feat", {"AGENTS.md": "new", ".claude/agents/r.md": "r", "b.txt": "c"})
    git(root, "config", "alias.co", "checkout -q")
    git(root, "config", "alias.log", "checkout")
    write(root, {"p.patch": git(root, "format-patch", "-1", "--stdout", "feat")})
    write(root, {".git/info/exclude": "p.patch"})
    before = state(root)
    for line in [
        *("git co feat", "git apply p.patch", "git am p.patch"),
        *("git checkout feat", "git switch -", "git checkout -b new feat", "git merge feat"),
        *(
            "git rebase feat",
            "git reset --keep feat",
            "git switch --force feat",
            "git cherry-pick main..feat",
        ),
        *("git checkout feat -- '*.md'", "git restore -s feat :/", "cd . && git -C . switch feat"),
    ]:
        said = (await run(project, line)).text
        assert said.startswith("Nothing was run") and "AGENTS.md" in said, (line, said)
        assert state(root) == before
    for line in [
        *("git log feat", "git apply --check p.patch", "git co main"),
        *("git checkout feat -- b.txt", "git switch -f main", "git switch plain", "git checkout -"),
        *("git merge plain", "git revert --no-edit HEAD", "git rebase plain", "git switch -c new"),
    ]:
        result = await run(project, line)
        assert not result.is_error and "sandbox" not in result.text, (line, result.text)
    assert git(root, "status", "-sb") == "## new\n"


async def test_the_users_edit_of_a_guarded_file_can_be_committed_but_not_stashed(project, root):
    repository(root, {"AGENTS.md": "old", "a.txt": "a"})
    write(root, {"AGENTS.md": "new", "a.txt": "b"})
    assert "would have to change AGENTS.md" in (await run(project, "git stash")).text
    assert (
        await run(project, "git stash -q -- a.txt && git commit -qam x")
    ).text == "[Exit code 0]"


async def test_a_switch_that_could_not_be_foreseen_is_reported(project, root):
    repository(root, {"AGENTS.md": "old", "CLAUDE.md": "old", "switch": "git checkout -q feat"})
    git(root, "rm", "CLAUDE.md")
    branch(root, "feat", {"AGENTS.md": "new", "kodine.json": "{}"})
    said = (await run(project, "sh switch 2>/dev/null")).text
    assert "does not let git write AGENTS.md, CLAUDE.md, kodine.json" in said


async def test_an_approved_removal_of_a_guarded_file_is_refused_whole(root):
    repository(root, {"AGENTS.md": "old", "A.txt": "a"})
    async with open_project(root, yes=True) as project:
        for line in ("git rm A.txt AGENTS.md", "git mv AGENTS.md x"):
            assert "would have to change AGENTS.md" in (await run(project, line)).text
    assert git(root, "status", "-s") == ""


async def test_a_piped_patch_that_stops_halfway_is_reported(project, root):
    repository(root, {"AGENTS.md": "old\n", "a.txt": "a\n"})
    branch(root, "feat", {"AGENTS.md": "new\n", "a.txt": "b\n"})
    assert "may have stopped halfway" in (await run(project, "git diff ..feat | git apply")).text


async def test_a_pull_that_cannot_finish_says_why_and_is_then_refused(root):
    repository(root, {"AGENTS.md": "old", ".gitignore": "origin"})
    git(root, "clone", ".", "origin")
    commit(root / "origin", {"AGENTS.md": "new", "b.txt": "b"})
    git(root, "remote", "add", "origin", "./origin")
    async with open_project(root, agent="build") as project:
        first, second = [(await run(project, "git pull origin main")).text for _ in range(2)]
    assert "`git pull` cannot finish, since the sandbox does not let git write AGENTS.md" in first
    assert second.startswith("Nothing was run")


async def test_what_would_change_gits_configuration_halfway_is_refused(project, root):
    repository(root, {"a.txt": "a"})
    git(root, "worktree", "add", "side")
    for line in ("git branch -m other", "git worktree remove side"):
        assert "would stop halfway" in (await run(project, line)).text
    assert (root / "side/a.txt").exists() and git(root, "branch", "--show-current") == "main\n"


def test_an_ignored_folder_does_not_open_the_repository_around_it(root):
    repository(root, {".gitignore": "scratch", "scratch/script": "git tag planted"})
    at_root(root / "scratch", "sh script")
    assert git(root, "tag") == ""


async def test_a_remote_branch_is_switched_to_and_its_lost_upstream_named(root, tmp_path):
    repository(tmp_path / "origin", {"a.txt": "a", "AGENTS.md": "old"})
    branch(tmp_path / "origin", "feat", {"a.txt": "b"})
    branch(tmp_path / "origin", "rules", {"AGENTS.md": "new"})
    git(root, "clone", str(tmp_path / "origin"), ".")
    async with open_project(root, agent="build") as project:
        assert "would have to change AGENTS.md" in (await run(project, "git switch rules")).text
        result = await run(project, "git checkout feat")
    assert not result.is_error and "no upstream or setting was saved" in result.text
    assert git(root, "status", "-sb") == "## feat\n"


@pytest.mark.parametrize("age", ["just committed", "touched"])
async def test_hidden_files_that_git_tracks_stay_hidden_and_unchanged(project, root, age):
    configure({"sandbox": True, "permission": {"read": {"vault/*": "deny"}}})
    secrets = {".env.test": "SECRET\n", "vault/a/key": "SECRET\n", "vault/run": "SECRET\n"}
    write(root, secrets)
    (root / "vault/run").chmod(0o755)
    repository(root, {"a.txt": "a\n", "leak": "grep -r SECRE[T] .env.test vault"})
    if age == "touched":
        os.utime(root / ".env.test", (1, 1))
    write(root, {"a.txt": "changed\n"})
    line = "git status -s && git diff --numstat && git stash -q && git stash pop -q"
    assert (await run(project, line)).text == " M a.txt\n1\t1\ta.txt\n[Exit code 0]"
    assert (await run(project, "git add -A && git commit -qam x")).text == "[Exit code 0]"
    assert git(root, "show", "--format=", "--name-only") == "a.txt\n"
    said = (await run(project, "sh leak")).text
    assert "SECRET" not in said and said.count("Permission denied") == 3
    assert git(root, "status", "-s") == ""
    assert {name: (root / name).read_text() for name in secrets} == secrets


async def test_changes_in_a_hidden_file_stay_unread(project, root):
    repository(root, {".env.test": "A=1\n", "a.txt": "a\n"})
    write(root, {".env.test": "A=SECRET\n", "a.txt": "changed\n"})
    for line in ("git diff", "git diff --stat HEAD", "git add -A", "git commit -am x", "git stash"):
        said = (await run(project, line)).text
        assert said.startswith("Nothing was run") and ".env.test" in said, (line, said)
    line = "git status -s && git diff --quiet HEAD HEAD && git add a.txt && git commit -qm x"
    assert (await run(project, line)).text == " M .env.test\n M a.txt\n[Exit code 0]"
