"""Configuration that once crashed a parser, hung it or was changed by it."""

from pathlib import Path

import pytest

from kodine.config.agent_entries import tidy_agent
from kodine.config.front_matter import split_front_matter
from kodine.config.jsonc import parse_jsonc
from kodine.config.jsonc_edit import set_value
from kodine.errors import ConfigError

PATH = Path("f")
DOUBLING = "a0: &a-0 [x]\n" + "".join(f"a{n + 1}: &a-{n + 1} [*a-{n},*a-{n}]\n" for n in range(60))


def fields_of(source):
    return split_front_matter(f"---\n{source}\n---\nbody", PATH)[0]


def short(value):
    return str(value)[:20]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (DOUBLING, "anchors"),
        ("a: &a-b [*a-b]", "anchors"),
        ("a: !!bool maybe", "not valid YAML"),
        ("a: !!int", "not valid YAML"),
        ("%YAML 1.0\n--- a", "not valid YAML"),
        ("a: " + "[" * 400 + "]" * 400, "nested"),
        ("a:\n" + "- " * 100 + "b", "nested"),
        ("a: .nan", "NaN"),
        ("a: 0x" + "f" * 5000, "too large"),
        ("a: " + "b" * 50_000, "50,000"),
    ],
    ids=short,
)
def test_front_matter_is_refused_with_its_cause(source, complaint):
    with pytest.raises(ConfigError, match=complaint):
        fields_of(source)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("released: 2020-01-02", {"released": "2020-01-02"}),
        ("description: Q, &A", {"description": "Q, &A"}),
        ('a: "\\ud83d\\ude00 \\ud83d"', {"a": "😀 \ufffd"}),
        ("*😀: deny", {"*😀": "deny"}),
    ],
)
def test_front_matter_gives_plain_values(source, expected):
    assert fields_of(source) == expected


def test_an_unclosed_tool_pattern_does_not_grant_the_tool():
    with pytest.raises(ConfigError, match="never closes"):
        tidy_agent({"tools": "Read, Bash(git *"}, "", PATH, [])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"a":' + "[" * 900 + "]" * 900 + "}", "nested"),
        ('{"a":' + "[" * 500_000, "nested"),
        ("{}\n" + "/* " * 300_000, "f:2: "),
        ('/*\n*/{"' + '\\"' * 300_000, "f:2: "),
    ],
    ids=short,
)
def test_json_is_refused_with_its_cause(text, complaint):
    with pytest.raises(ConfigError, match=complaint):
        parse_jsonc(text, PATH, [])


def test_a_large_file_may_have_comments_and_trailing_commas():
    text = '// "\n{"a": [' + '"/*,]", /* " */' * 10_000 + "],}"
    assert parse_jsonc(text, PATH, []) == {"a": ["/*,]"] * 10_000}


@pytest.mark.parametrize(
    "text", ['{"\\u006d": {"a": 1}}', "{m: {'a': 1}}", '// c\r{"m": {"a": 1}}']
)
def test_setting_a_value_keeps_its_neighbours(text):
    assert parse_jsonc(set_value(text, ["m", "k"], 2, PATH), PATH, []) == {"m": {"a": 1, "k": 2}}
