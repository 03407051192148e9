import os
import subprocess

import click
import pytest
from click.testing import CliRunner

from kodine import __version__
from kodine_cli.command_group import kodine
from support.command import KODINE


def paths(command=kodine, path=()):
    yield path
    if isinstance(command, click.Group):
        ctx = click.Context(command)
        for name in command.list_commands(ctx):
            yield from paths(command.get_command(ctx, name), (*path, name))


def test_each_has_an_example_and_a_version():
    for path in paths():
        shown = CliRunner().invoke(kodine, [*path, "--help"]).output
        assert "Example: " in shown, path
        assert __version__ in CliRunner().invoke(kodine, [*path, "--version"]).output, path


def test_the_shell_completes_commands(root):
    words = {"_KODINE_COMPLETE": "bash_complete", "COMP_WORDS": "kodine cha", "COMP_CWORD": "1"}
    done = subprocess.run([KODINE], cwd=root, env=os.environ | words, capture_output=True)
    assert done.stdout.split() == [b"plain,chat", b"plain,changes"]


@pytest.mark.parametrize("arguments", [("tools",), ("run", "hello"), ("run", "--json", "hello")])
def test_a_closed_pipe_is_quiet(root, stage, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([KODINE, *arguments], cwd=root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")
