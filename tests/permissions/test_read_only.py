"""`shell.allow_read_only`: which lines only read, and what still asks."""

import os

import pytest

from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.gate import check
from kodine.gate.arguments import parse_arguments
from kodine.host import open_host
from kodine.permissions.shell import analyse
from kodine.tools.user import Nobody
from support.command import configure, git, kodine, write
from support.mcp_client import Mcp, accept
from support.systems import IS_WINDOWS, needs_bash, needs_symlinks, windows_only

pytestmark = pytest.mark.anyio

READING = (
    *("ls -la src", "cat a b | wc -l", 'grep -rn "def f" . --include=*.py | head -5', "cat *"),
    *("nl -ba a | sed -n '10,20p;$p'", "sed -n '/^class A/,/^class B/{s|a|b|g;p}' a", "pwd"),
    *("awk -F: 'NR>1 && /a/ {print $2}' a", "find . -name '*.py' -not -path './b/*' 2>/dev/null"),
    *("find src -type f -exec grep -l x {} +", "find . -name '*.md' | xargs wc -l", "rg -n x"),
    *("git status --short", "git -C src --no-pager log --oneline -5", "git diff HEAD~1 -- a"),
    *("git branch -a", "cd src && ls; echo $?", "for f in a b; do head -1 $f; done", "tree -L 2"),
    *("LC_ALL=C sort -u -k2 a | uniq -c", "diff a <(cat b)", "/bin/cat a", "[ -f a ] && cat a"),
    *("# why\ncat a", "timeout 5 tail -f a", "jq .name a", "command -v rg"),
    *("date", "date -u +%F", "diff -ru a b", "grep -Rn x src", "rg --files | head", "du -sh *"),
    *("git branch -r --contains abc", "git tag -l 'v1.*' --sort=-v:refname", "git stash show -p"),
    *("git config --get user.name", "git log -5 --format='%h %s'", "git reflog -5", "wc -l *.go"),
    *("git cat-file -p HEAD", "git remote get-url origin", "jq -r .env a", "grep -A 3 -e -x a"),
    *("rg -n -g '*.ts' -t java -e -L", "sort -t- -k2,2nr a", "git stash list --oneline"),
    "awk -v n=3 -F , 'NR==n' a",
)
OTHERS = (
    *("cat a > b", "cat a; python b", "./cat a", "CAT a", "echo $(make)", "cat $F", "ls 'a"),
    *("cat <a >/dev/stdin", "cat </dev/tcp/host/1", "cat() { :; }", "X=1 cat a", "path=. ; ls"),
    *("sed -i p a", "sed p a -i", "sed 'w b' a", "sed s/a/b/e a", "sed -f b a", "sed -n p *"),
    *("awk '{print > \"b\"}' a", "awk '/\"/; {system(x)} #\"' a", "awk -f b a", "uniq a b"),
    *("sort -o b a", "sort --out=b a", "sort *", "sort --compress-program=x a", "tree -o b"),
    *("find . -delete", "find . -exec rm {} +", "find . -fprint b", "find *", "find -L ."),
    *("rg --pre x y", "rg x *", "rg -nL x", "file -C", "cat a | xargs cat", "tee b"),
    *("git log --output=b", "git -c a.b=c log", "git branch b", "git stash", "git grep -nOx y"),
    *("git diff --ext-diff", "git log --help", "git log --format=%GS", "git add a", "git st"),
    *("printf %n PATH", "printf -v a b", "test -v a", "echo $((a = 1))", "env", "bash -c ls"),
    *("jq 'import \"a\" as $a; $a'", "xargs -P 1 -a b cat"),
    *("find . -printf -name -exec rm {} +", "find . ! -path -name -exec ./a {} +", "date 0101"),
    *("wc --files0-from=a", "du --files0=a", "md5sum -c a", "diff -N --from-file=. a", "jq -f a"),
    *("jq -n env", "awk 'BEGIN {print ENVIRON[1]}'", "grep -r -X grep x", "grep --context x a"),
    *("rg --path-separator / x", "cat /proc/self/cwd/a", ": {PATH}<a; cat a", "tree -Lo 2 b"),
    *("git branch --contains a b -d", "git branch -v b", "git tag --sort=refname b", "date -s 1"),
    *("git config user.name a", "git config --get http.extraheader", "git reflog expire"),
    *("git stash show -u", "git stash drop", "git cat-file --filters a", "git 'stash show'"),
    *("awk -v ARGC=3 1", "awk -v n=1 -f b a"),
)


def test_only_lines_of_harmless_programs_and_options_only_read():
    def only_reads(line):
        return analyse(line, cwd="/p", home="/h", is_folder=lambda path: True).only_reads

    assert [line for line in READING if not only_reads(line)] == []
    assert list(filter(only_reads, OTHERS)) == []


async def actions(root, *lines, agent=None):
    async with open_host(ConfigOptions(root)) as host:
        ctx = await host.context(Origin("test", agent), host.new_caller(), Nobody())
        tool = host.tool("run_command", ctx)
        calls = (parse_arguments(tool, {"command": line}) for line in lines)
        return [(await check(tool, call, ctx)).action for call in calls]


@pytest.fixture
def allowing(tmp_path, monkeypatch):
    if IS_WINDOWS:
        # Lines are only judged here, so empty files can stand for Git Bash.
        files = ("bin/bash.exe", "usr/bin/msys-2.0.dll", "usr/bin/find.exe")
        write(tmp_path / "Git", dict.fromkeys(files, ""))
        monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", str(tmp_path / "Git/bin/bash.exe"))

    def allow(**settings):
        settings["shell"] = {"allow_read_only": True, **settings.get("shell", {})}
        configure(settings)

    allow()
    return allow


async def test_it_is_off_by_default_and_an_untrusted_project_cannot_turn_it_on(root):
    assert await actions(root, "ls") == ["ask"]
    write(root, {"kodine.json": {"shell": {"allow_read_only": True}}})
    assert await actions(root, "ls") == ["ask"]


async def test_it_answers_a_blanket_ask_and_nothing_else(root, allowing):
    write(root, {".env": "KEY=1", "private/a": "", "src/a": ""})
    bash = {"*": "ask", "head *": "ask", "tail *": "deny"}
    allowing(permission={"bash": bash, "read": {"private/*": "deny"}})
    expected = {
        "cat src/a | wc": "allow",
        "cat src/a | python3": "ask",
        "head src/a": "ask",
        "/usr/bin/head src/a": "ask",
        "tail src/a": "deny",
        "cat .env": "ask",
        "cat ../other": "ask",
        "grep -r x .": "deny",
    }
    for agent in (None, "plan"):
        found = await actions(root, *expected, agent=agent)
        assert dict(zip(expected, found, strict=True)) == expected
    allowing(permission={"bash": {"*": "deny", "pwd": "ask"}})
    assert await actions(root, "ls") == ["deny"]
    allowing(blacklist={"patterns": ["ls"]})
    assert await actions(root, "ls") == ["ask"]


@needs_bash
def test_the_approval_of_a_reading_line_offers_it_and_the_answer_is_kept(root):
    offers = []

    def on_form(form):
        offers.append("read_only" in form["requestedSchema"]["properties"]["answer"]["enum"])
        return accept("read_only")(form)

    with Mcp(root, on_form=on_form) as client:
        # Where it was not offered, the answer is a yes for that call alone.
        for line in ("touch a", "cat ../other", "ls", "wc a | cat", "touch b"):
            client.call("run_command", command=line)
    assert offers == [False, False, True, False]
    assert kodine(root, "call", "run_command", "command=ls a").returncode == 0
    assert "only read" in kodine(root, "permissions", "grants").stdout
    kodine(root, "permissions", "grants", "--clear")
    assert "allow_read_only" in kodine(root, "call", "run_command", "command=ls a").stderr


@needs_symlinks
async def test_a_link_that_find_hands_on_is_judged_by_where_it_leads(root, home, allowing):
    write(root, {"src/a.py": ""})
    (root / "src/notes.md").symlink_to(home / "diary")
    lines = ("find src -name '*.py' | xargs cat", "find src -name '*.md' -exec cat {} +")
    assert await actions(root, *lines) == ["allow", "ask"]


async def test_a_protected_file_is_seen_however_the_options_lead_to_it(root, allowing):
    write(root, {".env": "KEY=1", ".editorconfig": "", "src/a.py": ""})
    git(root, "init", "-q")
    reaching = (
        *("grep -r --exclude=x --include=*.py KEY .", "grep -r --binary-files text KEY"),
        *("grep -v .e*", "grep -v -e .e*", "rg -g '?en?' KEY", "rg -t sh KEY"),
        *("rg -g '*.py' --iglob '*V' KEY", "grep -d rec KEY .", "jq -n --rawfile a .env '$a'"),
        *("git diff --no-index . src", "find src -name none | xargs grep -r KEY"),
        "find . -type f | xargs grep -v",
    )
    harmless = ("grep -r --include=*.py --exclude=x KEY .", "rg -g 'src/**/*.py' KEY", "rg KEY")
    allowing(permission={"bash": "allow"})
    found = await actions(root, *reaching, *harmless)
    assert found == ["ask"] * len(reaching) + ["allow"] * len(harmless)


@needs_symlinks
async def test_a_link_that_a_search_follows_is_judged_by_where_it_leads(root, home, allowing):
    write(root, {"plain/a": "", "file/a": "", "folder/a": ""})
    (root / "file/b").symlink_to(home / "diary")
    (root / "folder/b").symlink_to(home)
    forms = ("grep -R x {}", "diff -N {} plain", "diff -r {} plain", "find {} | xargs grep -r x")
    for folder, action in (("plain", "allow"), ("file", "ask"), ("folder", "ask")):
        assert await actions(root, *(form.format(folder) for form in forms)) == [action] * 4


async def test_a_file_name_that_would_become_other_arguments_asks(root, allowing):
    write(root, {"-r": "", "src/a key b.py": ""})
    lines = ("grep x *", "find src | xargs cat", "find src -print0 | xargs -0 cat", "cat src/*")
    assert await actions(root, *lines) == ["ask", "ask", "allow", "allow"]


async def test_git_asks_if_a_submodule_would_start_a_program(root, allowing):
    git(root, "init", "-q")
    git(root, "init", "-q", "inner")
    identity = ("-c", "user.name=A", "-c", "user.email=a@b")
    git(root / "inner", *identity, "commit", "-qm", "x", "--allow-empty")
    git(root, "add", "inner")
    assert await actions(root, "git status") == ["allow"]
    git(root / "inner", "config", "core.fsmonitor", "./tool")
    assert await actions(root, "git status") == ["ask"]


async def test_a_program_of_the_project_or_another_shell_asks(root, allowing, monkeypatch):
    write(root, {"bin/cat": "#!/bin/sh\n"})
    (root / "bin/cat").chmod(0o755)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{root}/bin{os.pathsep}{path}")
    assert await actions(root, "cat a", "ls") == ["ask", "allow"]
    monkeypatch.setenv("PATH", path)
    allowing(shell={"program": "zsh"})
    assert await actions(root, "ls") == ["ask"]


@windows_only("programs such as find.exe")
async def test_a_program_of_windows_is_not_taken_for_that_of_git_bash(root, tmp_path, allowing):
    assert await actions(root, "find .") == ["allow"]
    (tmp_path / "Git/usr/bin/find.exe").unlink()
    assert await actions(root, "find .") == ["ask"]


async def test_git_asks_in_a_repository_that_would_start_a_program(root, allowing):
    git(root, "init", "-q")
    git(root, "init", "-q", "inner")
    lines = ("git status", "git -C inner status", "cd inner && git log")
    assert await actions(root, *lines) == ["allow"] * 3
    for key in ("core.fsmonitor", "diff.x.textconv", "filter.x.clean", "diff.external"):
        git(root / "inner", "config", key, "./tool")
        assert await actions(root, *lines) == ["allow", "ask", "ask"], key
        git(root / "inner", "config", "--unset", key)
    git(root, "config", "core.hooksPath", "hooks")
    assert await actions(root, "git status") == ["allow"]
    write(root, {"hooks/post-index-change": ""})
    assert await actions(root, "git status") == ["ask"]


@pytest.mark.parametrize("name", [".env", "private/key"])
async def test_git_asks_before_it_could_show_a_protected_file(root, allowing, name):
    allowing(permission={"read": {"private/*": "deny"}})
    write(root, {name: "secret", "a": ""})
    git(root, "init", "-q")
    git(root, "add", "a")
    lines = ("git log --stat", "git diff --stat", "git diff", "git log -p", "git diff --stat -p")
    assert await actions(root, *lines) == ["allow"] * 5
    git(root, "add", name)
    assert await actions(root, *lines) == ["allow", "allow", "ask", "ask", "ask"]
    assert await actions(root, "git log -Ssecret", "git stash show -p") == ["ask"] * 2
    git(root, "-c", "user.name=A", "-c", "user.email=a@b", "commit", "-qm", "x")
    git(root, "rm", "-q", "--cached", name)
    assert await actions(root, "git diff --cached") == ["ask"]
