"""Tables for lines of Git Bash, cmd.exe and PowerShell. No line here is ever run."""

import base64

import pytest

from kodine.permissions.blacklist import find_match
from kodine.permissions.rules import Need, Rule
from kodine.permissions.shell import System, analyse

WINDOWS = System("windows", "C:/Git", "C:/Temp")
FOLDERS = ("C:/", "C:/p", "C:/p/sub", "C:/Git/etc", "C:/Users/me", "D:/x", "/p", "/p/sub")
ENCODED_PUSH = base64.b64encode("git push".encode("utf-16-le")).decode()


def analysed(dialect, line, system=WINDOWS):
    cwd, home = ("C:/p", "C:/Users/me") if system.is_windows else ("/p", "/h")
    return analyse(
        line, cwd=cwd, home=home, is_folder=FOLDERS.__contains__, dialect=dialect, system=system
    )


def paths(found, *, write):
    return {use.path.removeprefix("C:/p/") for use in found.paths if use.write == write}


def always_asks(found):
    return any(unknown.access == "anything" for unknown in found.unknowns)


def is_covered(found, pattern, *, by_lookalike=True):
    rule = Rule("bash", pattern, "deny", "test")
    return any(
        rule.covers(Need("bash", text, ignores_case=command.ignores_case))
        for command in found.commands
        for text in (command.text, *command.spellings, *command.lookalikes * by_lookalike)
    )


def cases(**lines):
    return [(dialect, line) for dialect, group in lines.items() for line in group]


@pytest.mark.parametrize(
    ("word", "files"),
    [
        *((word, {"a"}) for word in ("/c/p/a", "/C/p/a", "/cygdrive/c/p/a", "c:/p/a", "C:a")),
        *((word, {"a"}) for word in (r"'C:\p\a'", r"'\p\a'", r"'sub\..\a'", '"$PWD/a"')),
        *((word, {"a"}) for word in ("/tmp/../c/p/a", "C:/../p/a", "/proc/cygdrive/c/p/a")),
        ("~/a", {"C:/Users/me/a"}),
        ("/tmp/a", {"C:/Temp/a"}),
        ("/etc/a", {"C:/Git/etc/a"}),
        ("/bin/a", {"C:/Git/usr/bin/a"}),
        ("/", {"C:/Git"}),
        ("/d", {"D:/"}),
        ("//host/share/a", {"//host/share/a"}),
        ("../../p/a", {"P:/a", "a"}),
        ("/c/p/*.py", {"*.py"}),
        ("/dev/null NUL", set()),
    ],
)
def test_git_bash_paths_are_found_on_the_disk(word, files):
    found = analysed("bash", f"cat {word}")
    assert (paths(found, write=False), found.unknowns) == (files, ())


@pytest.mark.parametrize(
    "line",
    [
        *("cat D:a", "cat /dev/sda", "cat /proc/self/cwd/a", "cat /?/p/a", "ls 2>nul"),
        *("Path=. git status", "git_pager=x; git log", "MSYS_NO_PATHCONV=1 rg x /p/a"),
        *("cmd //c dir", "cmd", "powershell -c ls", "wsl ls", "start x", "npm.cmd test 'a&b'"),
    ],
)
def test_git_bash_lines_that_cannot_be_followed(line):
    found = analysed("bash", line)
    assert found.unknowns and not found.only_reads


def test_git_bash_lines_that_only_read():
    found = analysed("bash", "cd /c/p/sub && git -C 'D:\\x' log | sort; curl -o NUL /api/users")
    assert [use.folder for use in found.git_uses] == ["D:/x"]
    assert "C:/Git/api/users" not in paths(found, write=False)
    assert analysed("bash", "for f in a b; do cat /c/p/$f; done | sort").only_reads
    assert not analysed("bash", "rg_config=x rg a").only_reads


def test_macos_programs():
    macos = System("macos")
    assert paths(analysed("bash", "RM a; sed -I '' s/x/y/ b", macos), write=True) == {
        "/p/a",
        "/p/b",
    }
    for line in ("head a -n .env", "ls -w .env"):
        assert "/p/.env" in paths(analysed("bash", line, macos), write=False)
        assert "/p/.env" not in paths(analysed("bash", line, System()), write=False)


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        bash=("git.exe status", "GIT status -s"),
        cmd=(
            *("git status", "GIT.EXE status", '"git" status', "cd sub && git status 2>&1"),
            *("git status >nul 2>nul", 'git status "a & b" --x=y | findstr a', "echo.& git status"),
        ),
        powershell=(
            *("git status", "git.exe status; ls", "git status 2>$null", "git status 'it''s; $x'"),
            *("cd sub; git status *>&1 | select -First 3", 'git status --x="a b" | sls a'),
        ),
    ),
)
def test_a_plain_line_can_be_allowed(dialect, line):
    found = analysed(dialect, line)
    assert is_covered(found, "git status *", by_lookalike=False)
    assert found.unknowns == ()
    assert not (found.only_reads and dialect != "bash")


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        bash=(
            *("git.exe push", "GIT push", "'/c/Program Files/Git/cmd/git' push", "winpty git push"),
            *(
                r"'C:\Git\cmd\git.exe' push",
                "cmd //c git push",
                "cmd.exe /d /s /c 'dir & git push'",
            ),
            *("powershell -NoProfile -ep Bypass -c 'ls; git push'", "pwsh git push"),
            *(f"pwsh -enc {ENCODED_PUSH}", "wsl -d x git push", "start //b git push"),
        ),
        cmd=(
            *("dir&git push", "dir || git push", "dir | git push", ">a git push", 'g"i"t push'),
            *(r'"C:\Program Files\Git\cmd\git.exe" push', "npx git push", 'bash -c "git push"'),
            *("cmd/c git push", 'cmd /c "git push"'),
        ),
        powershell=("ls; git push", "ls\ngit push", "& 'git' 'push'", r".\bin\git.exe push"),
    ),
)
def test_a_denied_command_is_found(dialect, line):
    assert is_covered(analysed(dialect, line), "git push *")


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        cmd=(
            *("g^it pu^sh", "@git push", "(git push)", ",git push", ";git push", "git push %X%"),
            *(
                "%X%git push",
                "git push!X!",
                "call git push",
                'start "" /b git push',
                "D: & git push",
            ),
            *("if exist a git push", "for %i in (a) do git push", "set x=git push&& call %x%"),
            *('echo ^" & git push & echo ^"', 'echo "a^" & git push', r'x "a\" & git push'),
            *("%ComSpec% /c git push", 'forfiles /c "cmd /c git push"', "dir\ngit push ^\nx"),
        ),
        powershell=(
            *("g`it push", ". git push", "$r = git push"),
            *("$r=git push", "(git push)", "@(git push)", 'echo "$(git push)"', "git `\npush"),
            *(
                "iex 'git push'",
                "'git push' | iex",
                "$c = 'git push'; iex $c",
                "git \u2018push\u2019",
            ),
            *("if ($x) { git push }", "1 | % { git push }", "ls # '\ngit push", "git push &"),
            *("Start-Process git -ArgumentList 'push','-f'", "git push,x", "git\u00a0push"),
            *(
                "<# ' #> git push",
                "git push @more",
                f"powershell -e {ENCODED_PUSH}",
                "git --% push",
                "command git push",
            ),
        ),
    ),
)
def test_any_other_line_asks_and_still_shows_a_denied_command(dialect, line):
    found = analysed(dialect, line)
    assert always_asks(found)
    assert is_covered(found, "git push *")


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        cmd=(
            *("type a,b", "copy a+b c", "ren *.a *.b", "del sub/q", "type D:a:b", "echo a2>b"),
            *("dir &&", "dir >", "cat 'a'", "cat ~/a", "x \uff02a", 'x "a""b"', "mklink a b"),
            *("pushd sub", "path x", "cd s*", "dir " * 20_000),
        ),
        powershell=(
            *("ls | rm", "ls | gc", "ls | sort | sls a", "gc env:PATH", "sc function:git x"),
            *("gc a -Stream b", "rm -f -r a b", "ni a -ItemType SymbolicLink -Value b", "cd"),
            *("Invoke-Item a", "sal git x", "ls | foreach Delete", "[IO.File]::Delete('a')"),
            *("x -a.b", "x 'a\" b'", "x ''", "npm test 'a&b'", "cat.exe ~/a", "echo a -ov b"),
            *("curl x -OutFile a", "D:", "gc a>b", "ls; > a b", "rm a \u2013Recurse"),
        ),
    ),
    ids=lambda text: text[:40],
)
def test_lines_beyond_the_plain_forms(dialect, line):
    assert always_asks(analysed(dialect, line))


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        bash=("findstr x sub/a", r"cmd //c 'type sub\a'", "cd /c/p/sub; cat a", "xcopy sub/a b"),
        cmd=(
            *(
                r"type sub\a",
                r'TYPE "C:\p\sub\a"',
                r"more <sub\a",
                r"copy /y sub\a b",
                r"fc b sub\a",
            ),
            *(
                "cd sub & type a",
                "pushd sub & type a",
                r"cd /d D:\x && type C:\p\sub\a",
                r"cd D:\x && type sub\a",
            ),
            r'find "-x" sub\a',
            *(r"cd none & type sub\a", r'find "x" sub\a', r"findstr /g:sub\a b", "cat /c/p/sub/a"),
            *(
                r"type s^ub\a",
                r"type,sub\a",
                r"type.\sub\a",
                r"type %CD%\sub\a",
                r"call type sub\a",
            ),
        ),
        powershell=(
            *(r"Get-Content sub\a", "gc -pa sub/a", "cat -Tail 3 sub/a", "content sub/a"),
            *(
                "sls x sub/a",
                "sls -Path sub/a x",
                "cp sub/a b",
                "cd sub; type a",
                "pushd sub; gc a",
                *("cd..; gc p/sub/a", "CD\\; gc p/sub/a", "cd~; gc ../../p/sub/a"),
                "gc ~/../../p/sub/a",
            ),
            *("gc b,sub/a", "gc -Path:sub/a", "[IO.File]::ReadAllText('sub/a')", 'gc "$PWD/sub/a"'),
        ),
    ),
)
def test_a_file_that_is_read_is_found(dialect, line):
    assert "sub/a" in paths(analysed(dialect, line), write=False)


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        bash=("RM.exe sub/a", "echo > C:/p/sub/a", r"cp 'x\a' sub", "tar -C C:/p/sub/a -xf b"),
        cmd=(
            *(r"del /f/q sub\a", r"echo x>sub\a", r"2>>sub\a dir", "copy a sub", r"move sub\a b"),
            *(r"ren sub\b a", r"rd sub\a", r"md sub\a", r"robocopy b sub\a", r"sort b /o sub\a"),
            *(r"attrib +r sub\a", r"del/q sub\a", r"if exist b del sub\a"),
        ),
        powershell=(
            *(
                "Remove-Item sub/a",
                "ri -fo -l sub/a",
                "ls > sub/a",
                "ls | Out-File sub/a",
                "ni sub/a",
            ),
            *("sc -Value x sub/a", "ac sub/a x", "cpi a -Dest sub", "mi sub/a b", "rni sub/b a"),
            *("ls | tee sub/a", "rm b,sub/a", "$x | Set-Content sub/a", "if ($x) { del sub/a }"),
        ),
    ),
)
def test_a_file_that_is_written_is_found(dialect, line):
    assert "sub/a" in paths(analysed(dialect, line), write=True)


@pytest.mark.parametrize(
    ("dialect", "line", "pattern"),
    [
        ("cmd", "type ENV*", "*"),
        ("cmd", "type *.py", "*.py*"),
        ("bash", "findstr -C:x '*.py'", "*.py*"),
        ("powershell", "gc '.en[!x]'", ".en*"),
        ("powershell", "rg x *", "*"),
    ],
)
def test_wildcards_match_hidden_files_and_short_names(dialect, line, pattern):
    uses = [use for use in analysed(dialect, line).paths if use.is_glob]
    assert [(use.path, use.matches_hidden) for use in uses] == [(f"C:/p/{pattern}", True)]


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        bash=("RM.exe -rf a", "cmd //c rd //s //q a", "git.exe push --force"),
        cmd=("rd /s /q C:\\", "RMDIR /Q/S a", "del /s *", "format D: /q", "r^d /s a", "rd/s/q a"),
        powershell=(
            *("Remove-Item -Recurse C:\\", "rm -r -fo ~", "ri $HOME -rec", "ls | del -Recurse"),
            *(
                "rm a \u2013r",
                "Format-Volume -DriveLetter D",
                "cmd /c rd /s a",
                "rm -Recurse:$true a",
            ),
        ),
    ),
)
def test_the_blacklist_knows_the_windows_forms(dialect, line):
    commands = analysed(dialect, line).commands
    assert any(find_match(["rm -rf", "git push --force"], each.words) for each in commands)


@pytest.mark.parametrize(
    ("dialect", "line"),
    cases(
        bash=("rm -r a", "ruff format c:"),
        cmd=("rd a", "dir /s"),
        powershell=("ls -r", "rm a", "rm a -Force", "rm -fo a"),
    ),
)
def test_the_blacklist_leaves_other_lines_alone(dialect, line):
    assert not any(find_match(["rm -rf"], each.words) for each in analysed(dialect, line).commands)


@pytest.mark.parametrize("pattern", ["Remove-Item *", "rm *", "rm -rf *", "del *"])
def test_a_deny_holds_under_each_name_of_a_command(pattern):
    assert is_covered(analysed("powershell", "RI a -rec"), pattern)
    assert is_covered(analysed("cmd", "ERASE /s a"), pattern)


@pytest.mark.parametrize("line", ["py -m pip install a", "py.exe -3.12 -m pip install a"])
def test_a_deny_holds_under_the_python_launcher(line):
    for pattern in ("pip install *", "python *"):
        assert is_covered(analysed("cmd", line), pattern)


def test_a_copy_writes_only_its_target():
    found = analysed("cmd", r"xcopy /s sub D:\x")
    assert (paths(found, write=True), found.unknowns) == ({"D:/x"}, ())


@pytest.mark.parametrize("line", ["./cmd a", "bin/cmd /repo a", "time cmd a", "wsl -fix a"])
def test_on_linux_a_program_may_have_the_name_of_a_windows_shell(line):
    found = analysed("bash", line, System())
    assert "/p/a" in paths(found, write=False)
    assert found.unknowns == ()


def test_wsl_starts_the_real_cmd():
    assert is_covered(analysed("bash", "cmd.exe /c git push", System()), "git push *")


def test_powershell_on_linux_runs_the_systems_own_programs():
    found = analysed("powershell", r"rm -rf a; gc sub\b", System())
    assert (paths(found, write=True), paths(found, write=False)) == ({"/p/a"}, {"/p/sub/b"})
    assert found.unknowns == ()
