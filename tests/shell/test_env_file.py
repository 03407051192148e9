"""`shell.env_file` is a dotenv file or a script, under every shell."""

import pytest

from support.command import configure, write

pytestmark = pytest.mark.anyio
SHELLS = ["bash", "sh", *(pytest.param(s, marks=pytest.mark.outside) for s in ("zsh", "fish"))]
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
}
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
    text = "\n".join(["# It's a comment.", "", "spring.port=80", *DOTENV])
    write(home, {"vars": text if saved == "plain" else "\ufeff" + text.replace("\n", "\r\n")})
    configure({"shell": {"program": shell, "env_file": "~/vars"}})
    names = [line.partition("=")[0].split()[-1] for line in DOTENV]
    expected = "".join(value.replace("{home}", str(home)) + "\n" for value in DOTENV.values())
    assert await output(project, f"printenv {' '.join(names)}") == expected
    assert await output(project, "echo hi $KODINE_ENV_FILE") == "hi\n"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_script_is_run(project, home, shell, ending):
    write(home, {"vars": SCRIPT.replace("\n", ending)})
    configure({"shell": {"program": shell, "env_file": "~/vars"}})
    assert await output(project, "printenv GREETING B") == "hello you\n2\n"
    assert shell == "fish" or await output(project, "greet me") == "hello me\n"


async def test_a_file_can_still_find_its_own_folder(project, home):
    write(home, {"vars": 'HERE=$(dirname "${BASH_SOURCE[0]}")\nexport PATH=$HERE/bin:$PATH\n'})
    configure({"shell": {"env_file": "~/vars"}})
    assert (await output(project, "echo $PATH")).startswith(f"{home}/bin:")


@pytest.mark.outside
async def test_fish_runs_its_own_scripts(project, home):
    write(home, {"vars": "set -gx GREETING (echo hello)\n"})
    configure({"shell": {"program": "fish", "env_file": "~/vars"}})
    assert await output(project, "printenv GREETING") == "hello\n"


@pytest.mark.parametrize(
    "guard", ["case $- in\n  *i*) ;;\n  *) return;;\nesac", '[ -z "$PS1" ] && return']
)
async def test_an_interactive_guard_is_named_when_a_command_fails(project, home, guard):
    write(home, {".bashrc": f"{guard}\nexport LATE=1\n"})
    configure({"shell": {"env_file": "~/.bashrc"}})
    result = await project.call("run_command", {"command": "printenv LATE"})
    assert result.is_error and ".bashrc stops early outside a terminal" in result.text
