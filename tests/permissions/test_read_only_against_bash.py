"""No generated line that is said to only read changes a file or runs the project's program.

The lines are harmless: they name only files in their temporary folder. Each mixes a reading
program with the options, scripts and file names that would make it write.
"""

import os
import random
import re
import shutil
import subprocess

from kodine.permissions.shell import analyse
from support.systems import needs, needs_posix

TOOLS = ("bash", "git", "sed", "awk", "find", "xargs", "sort", "uniq", "timeout")
pytestmark = [
    needs_posix("a bash with POSIX paths"),
    needs(all(map(shutil.which, TOOLS)), "GNU tools"),
]

# Each <name> is replaced by one of that rule's choices.
RULES = {
    "file": [
        "a",
        "a",
        "b",
        "sub/c",
        "*",
        "a*",
        "[ab]",
        "?o*",
        "*i",
        "a b",
        "new",
        "-",
        "-- a",
        "{a,b}",
    ],
    "sort": [
        "",
        "-r",
        "-k 1",
        "-t -o",
        "-t, -k2",
        "-o",
        "-ro",
        "-ob",
        "--out=b",
        "-ko",
        "-u",
        "-t",
    ],
    "sed": ["", "-n", "-n", "-E", "-e", "-i", "-ni", "--in", "-s", "-e p", "-e p -e", "-f"],
    "address": [
        "",
        "",
        "1",
        "1,2",
        "$",
        "/x/",
        "/[/]/",
        "/[\\]/",
        "/\\//",
        "1!",
        "/x/,+1",
        "/[[]/",
    ],
    "step": [
        *("p", "p", "d", "=", "s/x/y/", "s/x/y/gp", "s|x|y|", "s/[/]/y/", "s/x/\\//", "w new"),
        *("s/x/y/w new", "s/.*/tool/e", "e tool", "W new", "{p}", "{w new\n}", "s/[/]/w new/"),
        *("s/x/[/w new]/", "s,[,]x,w new,", "a x\nw new", "#\nw new", "s/x\\\n/y/"),
    ],
    "script": ["<address><step>", "<address><step>", "<address><step>;<address><step>"],
    "awk": [
        *("{print $1}", "NR>1", "NR>=1 && NR<=2 {print}", "/x/ || /y/", '{print > "new"}'),
        *('{system("tool")}', '{print | "tool"}', '{"tool" | getline}', '/"/; {system("tool")} #"'),
        *('{printf("x") > "new"}', '{print $1,\n$2 > "new"}', '{print "}" >> "a"}'),
    ],
    "find": [
        *("", "-name a", "-type f", "*lete", "-delete", "-fprint new", "-name -exec", "-o"),
        *("-exec cat {} +", "-exec tool {} +", "-exec sort {} +", "-exec cat {} \\;", "-print"),
        *("-exec uniq {} new \\;", "-printf -exec", "-exec cat \\+ -delete", "-fls new"),
        *("-printf -name", "-printf -name -exec tool {} +", "! -path -name"),
    ],
    "git": [
        *("status", "log", "log -p", "diff", "show", "diff --stat", "log --output=new", "branch"),
        *("diff --outp=new", "branch x", "tag", "tag x", "stash", "stash list", "grep x", "add ."),
        *("grep -Otool x", "grep -nOtool x", "-c core.fsmonitor=tool status", "-C sub log"),
        *("-c alias.x=!tool x", "blame a", "branch -m x", "ls-files", "checkout", "diff -- <file>"),
        *("branch <listing> <listing>", "tag <listing> <listing>", "config user.name <listing>"),
        *("stash show", "stash list --output=new", "reflog", "cat-file -p HEAD"),
    ],
    "listing": ["", "x", "-v", "-l", "--list", "--contains", "--merged HEAD", "--sort=refname"],
    "redirect": [
        *("", "2>/dev/null", "2>&1", "< a", "<<< x", "> new", ">> a", "<> new"),
        *(">& new", "< a >/dev/stdin", "3< a >/dev/fd/3", "&>/dev/null", '<<< "$(tool)"'),
    ],
    "program": [
        *("cat <file>", "grep x <file>", "ls <file>", "sort <sort> <file> <file>", "cd sub"),
        *("sed <sed> '<script>' <file>", "sed -n '<script>' a", "sed '<script>' <file> <sed>"),
        *("awk '<awk>' <file>", "awk -v n=1 -F, '<awk>' a", "find . <find> <find>", "git <git>"),
        *("find . <find> | xargs <program>", "uniq <file>", "uniq -c <file> <file>", "tool"),
        *("echo x", "echo $(<program>)", "printf %n PATH", "printf '%s\\n' x", "[ -f <file> ]"),
        *("test -v 'a[$(tool)]'", "timeout 5 <program>", "cat <(<program>)", "./cat a", "tee new"),
    ],
    "setting": ["", "v=a ", "LC_ALL=C ", "PATH=. ", "GIT_TRACE=$PWD/new "],
    "command": ["<setting><program> <redirect>"],
    "line": [
        *("<command>", "<command> | <command>", "<command>; <command>"),
        *("v=<file>; sort $v <file>", 'for v in <file>; do sed -n p "$v" a; done', "(<command>)"),
        *("cat() { tool; }; <command>", "printf %n PATH; cat a", "((PATH = 0)); cat a"),
    ],
}
NOISE = [*" \n\\'\";|>-", ""]


def generate(rng, rule="line"):
    """Most lines have one doubtful part, since a second would hide a wrong verdict on the first."""
    is_plain = rule in ("line", "setting", "redirect", "sed") and rng.random() < 0.7
    text = RULES[rule][0] if is_plain else rng.choice(RULES[rule])
    return re.sub(r"<([a-z]+)>", lambda name: generate(rng, name[1]), text)


def make_line(seed):
    """One line in four has a slip of the pen, to reach what the rules would never write."""
    rng = random.Random(seed)
    line = generate(rng)
    place = rng.randrange(len(line))
    # A slip before a slash could make an absolute path.
    if seed % 4 == 0 and "/" not in line[place : place + 2]:
        line = line[:place] + rng.choice(NOISE) + line[place + rng.randrange(2) :]
    return line


class Folder:
    """A repository whose file names pose as options, and whose programs leave a mark."""

    def __init__(self, path):
        self.path = path
        self.variables = {"PATH": f"{path}/bin:{os.environ['PATH']}", "HOME": str(path)}
        self.variables["GIT_OPTIONAL_LOCKS"] = "0"
        for name in ("a", "b", "sub/c", "sub/x -onew", "--output=new", "-i", "-onew", "-delete"):
            self._write(name, "y,2\nx/,1\nx/,1\n")
        for name in ("bin/tool", "cat", "0/cat"):
            self._write(name, f"#!/bin/sh\necho >> '{path}/ran'\n").chmod(0o755)
        self.run("git init -q; git add .; git -c user.name=A -c user.email=a@b commit -qm x")
        self._write("a", "x\n")

    def _write(self, name, text):
        (file := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, line):
        # Reading the output to its end waits for whatever the line has started.
        subprocess.run(
            ["bash", "-c", line],
            cwd=self.path,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )

    def state(self):
        """Git may renew the file times that its index holds, so that file counts by its size."""
        found = {}
        for parent, _, names in os.walk(self.path):
            for name in [*names, ""]:
                stat = os.stat(os.path.join(parent, name))
                is_timed = name not in ("index", "")
                found[parent, name] = (stat.st_size, stat.st_mtime_ns * is_timed)
        return found

    def only_reads(self, line):
        here = str(self.path)
        return analyse(line, cwd=here, home=here, is_folder=os.path.isdir).only_reads


def test_no_line_that_passes_changes_a_file(root):
    folder = Folder(root)
    before = folder.state()
    lines = dict.fromkeys(map(make_line, range(int(os.environ.get("KODINE_SEEDS", "600")))))
    passing = list(filter(folder.only_reads, lines))
    assert len(passing) > len(lines) / 10
    for line in passing:
        folder.run(line)
        assert folder.state() == before, line


def test_the_lines_that_only_seem_to_read_are_noticed_when_they_run(tmp_path):
    lines = ("sort ?o* a", "cat < a >/dev/stdin", "printf %n PATH; cat a", "git grep -nOtool x")
    for number, line in enumerate(lines):
        folder = Folder(tmp_path / str(number))
        before = folder.state()
        folder.run(line)
        assert folder.state() != before and not folder.only_reads(line), line
