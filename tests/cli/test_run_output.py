"""`kodine run` with --schema and --quiet, and with input that it was not told to read."""

import json
import os
import subprocess

import pytest

from kodine.agent.mentions import Prompt
from kodine.agent.structured_output import MisfitError, OutputSchema
from kodine.config.options import ConfigOptions
from kodine.errors import UsageError
from kodine.host import open_host
from kodine_cli.commands.run import _warn_of_unread_input
from kodine_cli.headless import Choice, Printing, run_turn
from support.command import KODINE, write
from support.scripted_model import Reply
from support.stage import last_of

COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
LOOKING = Reply("Let me look at the files.", calls=[("list_files", {})])


def schema_in(folder, contents):
    write(folder, {"schema.json": contents})
    return folder / "schema.json"


async def run(root, **printing):
    async with open_host(ConfigOptions(root, is_root_fixed=False)) as host:
        return await run_turn(host, Choice(), Prompt("Go"), Printing(**printing), yes=False)


def test_a_misfit_goes_back_and_stdout_holds_the_value_alone(root, stage):
    schema_in(root, b"\xef\xbb\xbf" + json.dumps(COUNT).encode())
    stage.plays(LOOKING, '{"n": "two"}', 'Here:\r\n```json\r\n{"n": 2, "s": "\x7f"}\r\n```')
    command = [KODINE, "run", "--schema", "schema.json", "Count"]
    done = subprocess.run(command, cwd=root, input="a diff", capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"n": 2, "s": "\x7f"})
    assert done.stderr.count("stdin was ignored") == 1
    assert json.dumps(COUNT) in last_of(stage.turns[0]) and "a diff" not in last_of(stage.turns[0])
    assert "at $.n, 'two' is not of type 'integer'" in last_of(stage.turns[2])


@pytest.mark.anyio
async def test_what_each_flag_leaves_on_stdout(root, stage, capsys):
    schema = schema_in(root, COUNT)
    stage.plays(LOOKING, "Fix the count\n")
    await run(root, quiet=True)
    assert capsys.readouterr().out == "Fix the count\n"
    stage.plays(LOOKING, "")
    assert "no answer to print" in await run(root, quiet=True)
    assert capsys.readouterr().out == ""

    stage.plays(LOOKING, '{"n": 1}')
    await run(root, quiet=True, as_json=True, schema=schema)
    assert json.loads(capsys.readouterr().out)["output"] == {"n": 1}

    stage.plays(Reply('{"n": 1', finish="length"))
    assert "length" in await run(root, schema=schema)
    stage.plays("{}")
    stage.turns.clear()
    with pytest.raises(MisfitError, match=r"after 3 tries.*'n' is a required"):
        await run(root, schema=schema)
    assert (capsys.readouterr().out, len(stage.turns)) == ("", 3)


@pytest.mark.anyio
async def test_a_remote_reference_is_refused_before_any_request(root, stage):
    schema = schema_in(root, {"items": {"$ref": f"{stage.base_url}/models"}})
    with pytest.raises(UsageError, match="nothing is fetched"):
        await run(root, schema=schema)
    assert (stage.requests, stage.headers) == ([], [])


@pytest.mark.parametrize(
    "contents",
    [
        "{",
        "[]",
        b"\xff",
        '{"minimum": NaN}',
        {"type": "thing"},
        {"pattern": "("},
        {"$schema": 3},
        {"$ref": "#/$defs/absent"},
        {"$ref": "other.json"},
        {"$ref": "#/parts/a", "parts": {"a": {"$ref": "other.json"}}},
        {"$ref": "#/parts/a", "parts": {"a": {"type": "thing"}}},
        {"description": "x" * 200_000},
    ],
    ids=lambda contents: str(contents)[:40],
)
def test_a_bad_schema_is_a_usage_error(root, contents):
    with pytest.raises(UsageError, match=r"schema\.json"):
        OutputSchema(schema_in(root, contents))


def test_answers_against_an_older_recursive_schema(root):
    tree = {"type": ["array", "string", "number"], "items": {"$ref": "#/definitions/tree"}}
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    contents = draft | {"definitions": {"tree": tree}, "$ref": "#/definitions/tree"}
    schema = OutputSchema(schema_in(root, contents))
    assert schema.parse('~~~\n[["```"]]\n~~~') == [["```"]]
    assert schema.parse('[\n"```"\n]') == ["```"]
    for misfit in ("[[null]]", "NaN", "1e999", "", "```\n1\n```\n```\n2\n```", "[" * 100_000):
        with pytest.raises(MisfitError):
            schema.parse(misfit)


def test_only_waiting_bytes_count_as_piped_input(monkeypatch):
    reader, writer = os.pipe()
    with open(reader) as pipe, open(writer, "wb", 0) as producer, open(os.devnull) as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        assert not _warn_of_unread_input()
        monkeypatch.setattr("sys.stdin", pipe)
        assert not _warn_of_unread_input()
        producer.write(b"x")
        assert _warn_of_unread_input()
        assert pipe.read(1) == "x"
