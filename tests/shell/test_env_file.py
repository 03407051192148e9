"""`shell.env_file` is a dotenv file or a script, under every shell."""

import pytest

from support.command import configure, write
from support.systems import needs_bash, needs_program

pytestmark = [pytest.mark.anyio, needs_bash]
SHELLS = [
    "bash",
    pytest.param("sh", marks=needs_program("sh")),
    *(pytest.param(s, marks=pytest.mark.outside) for s in ("zsh", "fish")),
]
PEM = "-----BEGIN KEY-----\nab/c=\n-----END KEY-----"
DOTENV = {
    "URL=db://h/x?a=1&b=2": "db://h/x?a=1&b=2",
    "NAME=My App  # a comment": "My App",
    "export  SPACED = a;b|c>d": "a;b|c>d",
    "SINGLE='a $NAME # b'": "a $NAME # b",
    'DOUBLE="$NAME \\"b\\"" # c': 'My App "b"',
    'LONG="one\ntwo"': "one\ntwo",
    "OWNER=Bob's (new) app": "Bob's (new) app",
    'JSON={"a": [1, 2]}': '{"a": [1, 2]}',
    "PASSWORD=p#a$$!*\\w$": "p#a$$!*\\w$",
    "DSN=host=h user=u": "host=h user=u",
    "EMPTY= # nothing": "",
    "COLOUR=#fff": "#fff",
    "JOINED=${NAME}/x&$NAME": "My App/x&My App",
    "FOLDERS=~/a b:~/c": "{home}/a b:{home}/c",
    "COMPUTED=$(echo a | tr a b)": "b",
    "DEFAULT=${NOT_SET:-x y}": "x y",
    'MIXED="$NAME"/bin': "My App/bin",
    "ESCAPED=a\\ b": "a b",
    "FIRST=1;SECOND=2": "1",
    "ODBC=DRIVER=x;UID=me;": "DRIVER=x;UID=me;",
    'OPTION=--name="a b"': "--name=a b",
    "ACCENT=é": "é",
    'INNER=/opt/"My App"/bin': "/opt/My App/bin",
    "export http_proxy=a https_proxy=b": "a",
    "export TITLE=My App": "My App",
    'NESTED="$(echo "a # b")/c" # d': "a # b/c",
    "CHECKED=$(echo a) || true": "a",
    'COMPACT={"a":1}': '{"a":1}',
    "FALLBACK=${NOT_SET:-x}&y=1": "x&y=1",
    "DOLLARS=pa$$word": "pa$$word",
    'QUOTED_SIGNS="pa$$w`o$1rd"': "pa$$w`o$1rd",
    "UNCLOSED=s3c$(ret": "s3c$(ret",
    "APOSTROPHE='it's me'": "'it's me'",
    "BRACKETS=(secret)": "(secret)",
    "PAIR=Tom && Jerry": "Tom && Jerry",
    f"KEY={PEM}": PEM,
}
SKIPPED = ["# It's a comment.", "", "spring.port=80", "2FA=x", "PASSED_ON", "[section]", "; note"]
SCRIPT = """\
greet() { echo "hello $1"; }
if true; then GREETING=$(greet you); fi
export A=1 B=2
"""


async def output(project, command):
    result = await project.call("run_command", {"command": command})
    assert not result.is_error, result.text
    return result.data["output"]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("saved", ["plain", "windows"])
async def test_a_dotenv_is_data(project, home, shell, saved):
    text = "\n".join([*SKIPPED, *DOTENV])
    write(home, {"vars": text if saved == "plain" else "\ufeff" + text.replace("\n", "\r\n")})
    configure({"shell": {"program": shell, "env_file": "~/vars"}})
    names = [line.partition("=")[0].split()[-1] for line in DOTENV]
    in_shell = (await output(project, "echo ~")).strip()
    expected = "".join(value.replace("{home}", in_shell) + "\n" for value in DOTENV.values())
    assert await output(project, f"printenv {' '.join(names)}") == expected
    assert await output(project, "echo hi $KODINE_ENV_FILE") == "hi\n"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_script_is_run(project, home, shell, ending):
    write(home, {"vars": SCRIPT.replace("\n", ending)})
    configure({"shell": {"program": shell, "env_file": "~/vars"}})
    assert await output(project, "printenv GREETING B") == "hello you\n2\n"
    assert shell == "fish" or await output(project, "greet me") == "hello me\n"


@pytest.mark.parametrize(
    ("name", "first_line"), [("env.sh", ""), (".envrc", ""), ("v", "#!/bin/sh")]
)
async def test_a_file_that_is_marked_as_a_script_is_never_data(project, home, name, first_line):
    write(home, {name: f"{first_line}\na=1;b=2\n"})
    configure({"shell": {"env_file": f"~/{name}"}})
    assert await output(project, "printenv a b") == "1\n2\n"


async def test_a_variable_that_bash_holds_read_only_is_set(project, home):
    write(home, {".env": "UID=1234\nNAME=My App\n"})
    configure({"shell": {"env_file": "~/.env"}})
    assert await output(project, "printenv UID NAME") == "1234\nMy App\n"


async def test_a_file_can_still_find_its_own_folder(project, home):
    write(home, {"vars": 'HERE=$(dirname "${BASH_SOURCE[0]}")\nexport PATH=$HERE/bin:$PATH\n'})
    configure({"shell": {"env_file": "~/vars"}})
    assert (await output(project, "echo $PATH")).startswith(f"{home.as_posix()}/bin:")


@pytest.mark.outside
@pytest.mark.parametrize(
    "script",
    ["set -gx greeting (echo hello)", "set -g -x greeting hello", "set -x\nset +x\ngreeting=hello"],
)
async def test_fish_runs_its_own_scripts_and_no_others(project, home, script):
    write(home, {"vars": script})
    configure({"shell": {"program": "fish", "env_file": "~/vars"}})
    assert (await output(project, "printenv greeting")).splitlines()[-1] == "hello"


@pytest.mark.parametrize(
    "guard", ["case $- in\n  *i*) ;;\n  *) return;;\nesac", '[ -z "$PS1" ] && return']
)
async def test_an_interactive_guard_is_named_when_a_command_fails(project, home, guard):
    write(home, {".bashrc": f"{guard}\nexport LATE=1\n"})
    configure({"shell": {"env_file": "~/.bashrc"}})
    result = await project.call("run_command", {"command": "printenv LATE"})
    assert result.is_error and ".bashrc stops early outside a terminal" in result.text
