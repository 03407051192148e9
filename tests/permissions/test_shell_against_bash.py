"""Whatever real bash runs or writes for a generated line is reported, or there is an unknown.

The lines are harmless: PATH holds only recording stand-ins and a few plain tools, and no line
holds a `/` or a `.`, so none can name a file outside its temporary folder.
"""

import os
import random
import re
import select
import shlex
import shutil
import signal
import subprocess
from fnmatch import fnmatchcase
from itertools import takewhile

from kodine.permissions.shell import analyse
from support.systems import needs, needs_posix

STAND_INS = ("pa", "pb", "pc")
TOOLS = ("bash", "env", "timeout", "nice", "xargs", "find", "cat", "tee", "touch", "cp")
pytestmark = [
    needs_posix("a bash with POSIX paths"),
    needs(all(map(shutil.which, TOOLS)), "GNU tools"),
]

# Each <name> is replaced by one of that rule's choices. The first choice always leads to an end.
RULES = {
    "program": ["pa", "pb", "pc", "\\pa", "p'b'", '"pc"', "p\\\na", "$'p\\x62'", "{pa,x}"],
    "word": [
        *("a", "-x", "'b; pc'", '"c | pb"', "a\\ b", "\\ x", "a#b", "{a,b}c", "''", "\\;", "é"),
        *("'$(pa)'", '"\\$(pb)"', "a\\\nb", "}", "done", "a=b", "==", "a$", "\r", "'\n'"),
    ],
    "file": ["fa", "fb", "'f c'", "f\\d", '"f"e', "f\\\ng", "2"],
    "redirect": [
        *("> <file>", ">><file>", "2><file>", "&> <file>", ">| <file>", "<> <file>", ">& <file>"),
        *("2>&1", "<<< <word>", "< seed", ">&-"),
    ],
    "expansion": [
        *("$u", "$(<list>)", '"a $(<list>)"', "`<simple>`", '"`<simple>`"', "${u:-$(<simple>)}"),
        *("${u:-`<simple>`}", "\"${u:-'$(<simple>)'}\"", "`echo \\`<simple>\\``", "<(<list>)"),
        *("$((1 + 2))", "${u#$(<simple>)}", "${u:=<word>}", "$( (<simple>) )", "$(<document>)"),
    ],
    "simple": [
        *("<program> <word>", "<program>", "<program> <word> <redirect> <word>", "false"),
        *("<redirect> <program> <word>", "A=1 <program> <word>", "echo <expansion> <word>"),
        *("u=<expansion>", "<wrapper> <program> <word>", "touch <file>", "tee <file> < seed"),
        *("cp seed <file>", "cd sub", "cd nowhere", "pushd sub", "<script>", "<redirect>"),
    ],
    "wrapper": [
        *("env", "env A=1", "env -u A", "timeout 5", "nice -n 1", "command", "time", "exec"),
        *("env -C sub", "<wrapper> <wrapper>", "find seed | xargs", "builtin command"),
    ],
    "script": ["eval <quoted>", "bash -c <quoted>", "bash <<< <quoted>", "trap <quoted> EXIT"],
    "document": [
        *("cat <<E\n<line>\nE\n", "cat <<'E' <redirect>\n<line>\nE\n", "cat <<-E\n\t<line>\n\tE\n"),
        *("<program> <<E <word> | <simple>\n<line>\n<line>\nE\n", "bash <<'E'\n<list>\nE\n"),
        *("cat <<\\E && <simple>\n<line>\nE\n", "cat <<E; <simple>\n<line>\nE\n"),
    ],
    "line": ["text", "<expansion>", "  $(<simple>)", "<simple>", "it's", " E", "Ex", "a\\"],
    "change": [
        *("v=<file>", "v+=x", "v=${v}x", "read v <<< <file>", "printf -v v fz", "unset v"),
        *("((v = 3))", "export v=<file>", "(v=fy)", "v=fx pa", "eval v=fw", "readonly v"),
        *("false && v=fv", "for v in fu ft; do :; done", "v=fs | :", "cd sub"),
    ],
    "use": ["touch $v", 'pa "$v" > "$v"', "pb x$v", "bash -c 'touch z$v'", "<change>; <use>"],
    "command": [
        *("<simple>", "<simple>", "<simple>", "(<list>)", "{ <list>; } <redirect>", "! <simple>"),
        *("if <list>; then <list>; else <list>; fi", "for v in fa fb; do <use>; <list>; done"),
        *("while read -r u; do <list>; done < seed", "case a in b) <list>;; a|c) <list>;; esac"),
        *("time { <list>; }", "[[ -n <expansion> ]]", "[ <word> = <word> ]", "{ <document>}"),
        *("v=<file>; <change>; <use>", "v=fa; for u in 1 2 3; do <use>; <change>; done"),
        *("for u in 1 2; do <simple> && break; <simple>; done", "for v in s*d; do <use>; done"),
    ],
    "list": [
        *("<command>", "<command>", "<command>; <list>", "<command> && <list>"),
        *("<command> || <list>", "<command> | <list>", "<command>\n<list>", "<command> & <list>"),
        *("<command> # <word>\n<list>", "<command> \\\n && <list>"),
    ],
    "top": ["<list>", "<document><list>", "g() { <list>; }; <simple>; g", "<list>; <simple>"],
}
NOISE = [*" \t\n\\'\"`$(){}#;&|<>!=", "\\\n", ""]


def generate(rng, rule="top", depth=0):
    if rule == "quoted":
        return shlex.quote(generate(rng, "list", depth + 1))
    ends = depth > 8 or (rule in ("list", "command") and rng.random() < depth / 6)
    text = RULES[rule][0] if ends else rng.choice(RULES[rule])
    head, *pieces = text.split("<")
    for piece in pieces:
        name, _, rest = piece.partition(">")
        is_rule = name in RULES or name == "quoted"
        head += generate(rng, name, depth + 1) + rest if is_rule else "<" + piece
    return head


def make_line(seed):
    """One line in three has a slip of the pen, to reach what the rules would never write."""
    rng = random.Random(seed)
    line = generate(rng)
    if seed % 3 == 0:
        place = rng.randrange(len(line))
        line = line[:place] + rng.choice(NOISE) + line[place + rng.randrange(2) :]
    assert "/" not in line and "." not in line
    return line


def make_programs(folder):
    folder.mkdir()
    for name in TOOLS:
        (folder / name).symlink_to(shutil.which(name))
    for name in STAND_INS:
        (folder / name).write_text(f'#!/bin/sh\nprintf "%s\\0" {name} "$@" END >> "$CALLS"\n')
        (folder / name).chmod(0o755)
    return folder


def run_bash(line, project, programs):
    """The stand-ins' calls, and the files that were made."""
    calls = project.with_name("calls")
    calls.write_text("")
    before = set(project.rglob("*"))
    # Every descendant inherits this pipe, so it closes when background jobs have ended too.
    reader, writer = os.pipe()
    with subprocess.Popen(
        [programs / "bash", "-c", line],
        cwd=project,
        env={"PATH": str(programs), "HOME": str(project), "CALLS": str(calls)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[writer],
        start_new_session=True,
    ) as bash:
        os.close(writer)
        if not select.select([reader], [], [], 10)[0]:
            os.killpg(bash.pid, signal.SIGKILL)
        os.close(reader)
    records = os.fsdecode(calls.read_bytes()).split("\0END\0")[:-1]
    return [tuple(record.split("\0")) for record in records], set(project.rglob("*")) - before


def is_reported(call, analysis):
    for command in analysis.commands:
        # A pattern, a number or a process substitution stays as typed, and xargs adds words.
        exact = tuple(
            takewhile(lambda word: not re.search(r"\*|[$<>]\(|\$[$!#?]", word), command.words)
        )
        is_open = exact != command.words or any(c.words[0] == "xargs" for c in analysis.commands)
        if exact and exact == (call[: len(exact)] if is_open else call):
            return True
    return False


def is_written(file, analysis):
    return any(
        fnmatchcase(str(file), use.path) if use.is_glob else os.path.normpath(use.path) == str(file)
        for use in analysis.paths
        if use.write
    )


def compare(line, folder, programs):
    """How many calls and writes were checked; none if the line has an unknown."""
    project = folder / "project"
    for place in (project, project / "sub"):
        place.mkdir(parents=True)
        (place / "seed").write_text("one\ntwo\n")
    analysis = analyse(line, cwd=str(project), home=str(project), is_folder=os.path.isdir)
    if analysis.unknowns:
        return 0
    calls, files = run_bash(line, project, programs)
    assert [call for call in calls if not is_reported(call, analysis)] == [], line
    assert [file for file in files if not is_written(file, analysis)] == [], line
    return len(calls) + len(files)


def test_what_bash_runs_or_writes_is_reported(tmp_path):
    programs = make_programs(tmp_path / "programs")
    checked = [compare(make_line(seed), tmp_path / str(seed), programs) for seed in range(400)]
    # An analysis that called every line unknown would pass the comparison.
    assert sum(map(bool, checked)) > 150
