"""Tables for the shell analysis. No line here is ever run."""

import posixpath

import pytest

from kodine.permissions.shell import analyse


def analysed(line):
    def is_folder(path):
        return posixpath.normpath(path) in ("/", "/h", "/p", "/p/sub")

    return analyse(line, cwd="/p", home="/h", is_folder=is_folder)


def texts(line):
    return [command.text for command in analysed(line).commands]


def paths(line, *, write):
    uses = [use for use in analysed(line).paths if use.write == write and use.certain]
    return sorted({posixpath.normpath(use.path).removeprefix("/p/") for use in uses})


@pytest.mark.parametrize(
    "line",
    [
        *("ls && rm a", "ls;rm a", "ls | rm a", "ls\nrm a", "ls & rm a", "(rm a)", "! rm a"),
        *("echo $(rm a)", 'echo "`rm a`"', "cat <(rm a)", "x=$(rm a)", "A=1 rm a", ">f rm a"),
        *("rm >f a", "ls\n\\rm a", "r\\\nm a", "'r'\"m\" a", "$'\\x72m' a", "{rm,a}"),
        *("echo ${x:-`rm a`}", "echo `echo \\`rm a\\``", "echo $((1 + $(nproc))) ${x#$(rm a)}"),
        *("cat <<E\n`rm a`\nE", "cat <<-E\n\t$(rm a)\n\tE", "cat <<E | rm a\nx\nE"),
        *("rm <<E a\nx\nE", "time { rm a; }", "echo \\ #; rm a", "echo \r#; rm a"),
        *("if ls; then :; else rm a; fi", "case x in y) rm a;; esac", "f() { rm a; }"),
        *("env -u B A=1 rm a", "timeout -s 9 5 rm a", "sudo -u x nice -n 1 rm a", "exec rm a"),
        *("command rm a", "sh -c 'rm a'", "bash -lc 'ls; rm a'", "eval rm a", "bash <<< 'rm a'"),
        *("uv run --with x rm a", "npx -c 'rm a'", "trap 'rm a' EXIT", "exit; rm a"),
        *("find . -exec rm a ';'", "git rebase -x 'rm a' main", "x=rm; $x a", "watch rm a"),
        "for f in a b; do rm $f; done",
    ],
)
def test_a_command_is_found_wherever_it_stands(line):
    assert "rm a" in texts(line)
    assert analysed(line).unknowns == ()


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ('ls "x; rm a"', ["ls x; rm a"]),
        ("echo '$(rm a)' # rm b", ["echo $(rm a)"]),
        ("cat <<'E'\n$(rm a)\nE", ["cat"]),
        ("command -v rm", ["command -v rm"]),
        ("CI=1 go vet 2>&1", ["go vet"]),
        ("env timeout 5 rm a", ["env timeout 5 rm a", "timeout 5 rm a", "rm a"]),
        ("xargs -n 1 rm", ["xargs -n 1 rm", "rm"]),
        ("f=--force; git push $f", ["git push --force"]),
        ("git commit -m \"$(cat <<'E'\nFix\nE\n)\"", ["cat", "git commit -m Fix"]),
        ("", []),
    ],
)
def test_exactly_these_commands(line, commands):
    assert texts(line) == commands


def test_a_variable_that_printf_sets_is_seen():
    for line in ("printf %n PATH", "printf '%s%5n' a PATH", 'printf "a$x" PATH'):
        assert "setting PATH" in analysed(line).unknowns[0].reason, line
    assert analysed("printf '%%n %s\\n' PATH").unknowns == ()
    assert "rm a" not in texts("x=a; printf %n x; rm $x")


@pytest.mark.parametrize(
    ("line", "written", "read"),
    [
        ("git log > n.txt 2>&1", ["n.txt"], []),
        ("echo >/dev/null 2>/dev/stderr >&2", [], []),
        ("cat <a >/dev/stdin; cat 3<b 4<&3 | tee /dev/fd/5 5<&4", ["a", "b"], ["a", "b"]),
        ("exec 2<a 10<b; echo >/dev/stderr >/dev/fd/10", ["a", "b"], ["a", "b"]),
        ("cat <a 2>&1 >/dev/stderr 3<b", [], ["a", "b"]),
        ("echo >> ../a &> b >| c <> d >& e < ~/f", ["/a", "b", "c", "d", "e"], ["/h/f"]),
        ("cd sub && echo > a", ["sub/a"], ["sub"]),
        ("cd gone; echo > a", ["a", "gone/a"], ["gone"]),
        ("(cd sub); cd sub | :; echo > a", ["a"], ["sub"]),
        ("{ cd sub; } > a; echo > b", ["a", "b", "sub/b"], ["sub"]),
        ("cd; echo > a; cd -; echo > b", ["/h/a", "b"], ["/h", "/p"]),
        ("f() { cd sub; }; f && echo > a", ["a", "sub/a"], ["sub"]),
        ("env -C sub touch a; git -C sub rm b", ["sub/a", "sub/b"], ["sub"]),
        ("rm -- -a; mv b c; tee -a d", ["-a", "b", "c", "d"], []),
        ("cp a b; cp c sub; cp -t e d", ["b", "e/d", "sub/c"], ["a", "c", "d"]),
        ("sed -i s/a/b/ a; sed -n /x/p b; sed -i '' /x/d c", ["a", "c"], ["b"]),
        ("sort -o a b; dd if=c of=d; curl -o e x", ["a", "d", "e"], ["b", "c"]),
        ("grep -f a b; grep /x/ c; cat $HOME/d", [], ["/h/d", "a", "b", "c"]),
        ("git show HEAD:.env; cat .e'n'v; echo $(<.env)", [], [".env"]),
        ("touch {a,b}{1..2}", ["a1", "a2", "b1", "b2"], []),
        ("f=a; true && f=b; echo > $f", ["a", "b"], []),
        ('for f in *.py; do rm "$f"; done', ["*.py"], []),
    ],
)
def test_paths(line, written, read):
    assert (paths(line, write=True), paths(line, write=False)) == (written, read)
    assert analysed(line).unknowns == ()


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("cat .e*", {"path": "/p/.e*", "is_glob": True}),
        ("cat '.e*'", {"path": "/p/.e*", "is_glob": False}),
        ("tool --config=../a", {"path": "/p/../a", "certain": False}),
        ("grep -r x --include='*.py'", {"below": "all", "name_filter": ("*.py",)}),
        ("rg x", {"below": "visible"}),
        ("rg --hidden x", {"below": "all"}),
        ("rm -r sub", {"write": True, "below": "all"}),
        ("find . -name '*.py' | xargs cat", {"below": "all", "name_filter": ("*.py",)}),
        ("find . -name a -o -type f | xargs cat", {"below": "all", "name_filter": ()}),
        ("find . -name '*.o' -delete", {"write": True, "name_filter": ("*.o",)}),
    ],
)
def test_how_far_a_path_reaches(line, fields):
    use = analysed(line).paths[-1]
    assert {name: getattr(use, name) for name in fields} == fields


@pytest.mark.parametrize(
    "line",
    [
        *("$X a", "$(which rm) a", "r? a", "cat $X", "cat < $X", "git $! push", "cat a$((1))"),
        *('eval "$X"', "curl x | sh", "source a.sh", "bash <(curl x)", "cd $X", "xargs cat"),
        *("PATH=. ls", "LD_PRELOAD=a.so ls", "env PATH=. ls", "export GIT_SSH=a", "read PATH"),
        *("git -c alias.a=!x a", "alias ls=x", "hash -p a ls", "rg --pre x a", "timeout * a"),
        *("awk 'BEGIN {system(\"x\")}'", "sed 'w a' b", "sed s/a/b/e c", "pwd() { ls; }"),
        *("x=$(cat a); echo $((x))", "x=$(cat a); echo ${x@P}", "declare -n x=PATH"),
        *("f=a; read f; cat $f", "f=1; ((f++)); cat $f", "f=a; bash -c 'cat $f'"),
        *("f=a; trap f=b DEBUG; cat $f", "f='a b'; cat $f", "_=a; ls; cat $_"),
        *("while ls; do cd sub; done", "find . -printf x | xargs cat", "find . | xargs env"),
        *("ls '", "ls &&", "if ls; then", "echo $(ls", "ls )", "ls\0", "coproc ls"),
        *("ls '\n'\\", "cat {a,$}b"),
    ],
)
def test_what_cannot_be_followed_is_unknown(line):
    assert "run" in [unknown.access for unknown in analysed(line).unknowns]


@pytest.mark.parametrize(
    "line",
    ["ls > $F", "rm $F", "cp a $(ls)", "find . | xargs rm", "for f in *; do rm $f; done"],
)
def test_an_unknown_write_is_marked_as_one(line):
    assert "write" in [unknown.access for unknown in analysed(line).unknowns]


@pytest.mark.parametrize(
    "line",
    ["rm a; ls '", "if ls; then rm a", "coproc rm a", "echo rm a | sh", "cat <<E; rm a\nx\nE"],
)
def test_a_doubtful_line_still_shows_its_commands(line):
    assert "rm a" in texts(line)
    assert analysed(line).unknowns


@pytest.mark.parametrize(
    "excess",
    [
        "echo " + "a" * 100_000,
        "echo " + "$(" * 500 + "ls" + ")" * 500,
        "(" * 5000,
        ")" * 20_000,
        "ls |" * 10_000,
        "ls;" * 10_000,
        "env " * 100 + "ls",
        "eval " * 100 + "ls",
        "f() { f; }; f",
        "f() { " + "{ " * 20 + "f; " + "}; " * 20 + "}; f",
        "cat " + "{a,b}" * 40,
        "awk '" + "print " * 10_000 + "'",
    ],
    ids=lambda excess: excess[:12],
)
def test_a_line_past_a_limit_is_unknown(excess):
    analysis = analysed(f"rm a; {excess}")
    assert "rm a" in [command.text for command in analysis.commands]
    assert analysis.unknowns


def test_a_long_document_is_within_the_limits():
    assert analysed("cat > a <<'E'\n" + "print('(', x[1])\n" * 5000 + "E").unknowns == ()


@pytest.mark.parametrize(
    ("line", "spellings", "lookalikes", "grant"),
    [
        ("git status -s", (), (), "git status *"),
        ("git push", (), (), None),
        ("/bin/rm a", ("rm a",), (), None),
        ("./rm a", (), ("rm a",), None),
        ("git -C sub push", (), ("git push",), None),
        ("ls 'a b'", ("ls 'a b'",), (), "ls *"),
    ],
)
def test_the_names_of_a_command(line, spellings, lookalikes, grant):
    (found,) = analysed(line).commands
    assert (found.spellings, found.lookalikes, found.grant) == (spellings, lookalikes, grant)
