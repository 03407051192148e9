"""The manual and the manifests say what the code does."""

import json
import re
import runpy

import jsonschema
import pytest

from kodine.config.jsonc import parse_jsonc
from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from support.command import configure
from support.outside import REPO

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(example, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"(?s)```jsonc?\n(\{.*?)```", page.read_text()))
    if not re.search("mcpServers|agent_servers|kodine hook", example)
]


def test_generated_files_are_current():
    generated = runpy.run_path(str(REPO / "scripts/generate.py"))["generated_files"]()
    stale = [name for name, text in generated.items() if (REPO / name).read_text() != text]
    assert stale == [], "run scripts/generate.py"
    registered = json.loads(generated["manifests/server.json"])
    assert len(registered["description"]) <= 100
    assert f"mcp-name: {registered['name']}" in PAGES[0].read_text()


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_configurations_load_cleanly(root, monkeypatch, example):
    for name in re.findall(r"\{env:(\w+)\}", example):
        monkeypatch.setenv(name, "value")
    for name in re.findall(r"\{file:([^}]+)\}", example):
        configure("text", name)
    path = configure(example)
    assert load(ConfigOptions(root), Sources(root)).warnings == ()
    schema = json.loads((REPO / "manifests/config.schema.json").read_text())
    jsonschema.validate(parse_jsonc(example, path, []), schema)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
