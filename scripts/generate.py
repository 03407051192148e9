"""Writes the manifests and the reference pages from the code. A test checks them for drift."""

import ast
import inspect
import json
import tempfile
from itertools import pairwise
from pathlib import Path

import anyio
from pydantic.json_schema import GenerateJsonSchema

from kodine import __version__
from kodine.config.options import ConfigOptions
from kodine.config.schema import Settings
from kodine.events import Origin
from kodine.host import open_host
from kodine.tools.user import Nobody
from kodine_cli.install.clients import find_client
from kodine_cli.install.entries import Request, build_entry
from kodine_cli.install.packages import package_files

REPO = Path(__file__).parent.parent
SITE = "https://kodine.net"
SUMMARY = "File, shell, test, web and code-intelligence tools behind a permission engine"


async def built_in_tools():
    with tempfile.TemporaryDirectory() as empty:
        async with open_host(ConfigOptions(Path(empty))) as host:
            ctx = await host.context(Origin("generate"), host.new_caller(), Nobody())
            return [tool for tool in host.tools(ctx) if type(tool).__dict__.get("name")]


class DescribingSchema(GenerateJsonSchema):
    """Describes each key of the configuration with the docstring under its field."""

    def model_schema(self, schema):
        described, section = super().model_schema(schema), schema["cls"]
        statements = ast.parse(inspect.getsource(section)).body[0].body
        for field, below in pairwise(statements):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                key = section.model_fields[field.target.id].alias or field.target.id
                described["properties"][key]["description"] = inspect.cleandoc(below.value.value)
        return described


def config_schema():
    schema = Settings.model_json_schema(schema_generator=DescribingSchema)
    for name, section in schema["$defs"].items():
        # A section with a switch may be written as that switch alone.
        has_switch = {"enabled", "disabled"} & section.get("properties", {}).keys()
        if has_switch and "required" not in section:
            schema["$defs"][name] = section | {"type": ["object", "boolean"]}
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, "$id": f"{SITE}/config.json", **schema}


def registry_entry():
    root = {"type": "named", "name": "--root", "format": "filepath", "description": "The project"}
    package = {
        "registryType": "pypi",
        "identifier": "kodine",
        "version": __version__,
        "transport": {"type": "stdio"},
        "packageArguments": [{"type": "positional", "value": "mcp"}, root],
    }
    return {
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": "net.kodine/kodine",
        "title": "Kodine",
        "description": SUMMARY,
        "version": __version__,
        "packages": [package],
    }


def bundle_manifest():
    # Desktop clients show no approval form, so the bundle runs as the build agent.
    serve = ["kodine", "mcp", "--agent", "build", "--root", "${user_config.root}"]
    root = {"type": "directory", "title": "Project", "required": True}
    return {
        "manifest_version": "0.4",
        "name": "kodine",
        "display_name": "Kodine",
        "version": __version__,
        "description": SUMMARY,
        "author": {"name": "The Kodine project"},
        "server": {
            "type": "uv",
            "entry_point": "cli/kodine_cli/main.py",
            "mcp_config": {"command": "uv", "args": ["run", "--directory", "${__dirname}", *serve]},
        },
        "tools_generated": True,
        "compatibility": {"platforms": ["linux", "darwin"], "runtimes": {"python": ">=3.11"}},
        "user_config": {"root": root | {"description": "The folder that the tools may change"}},
    }


def agent_entry():
    return {
        "id": "kodine",
        "name": "Kodine",
        "version": __version__,
        "description": "A coding agent with configurable sub-agents, code intelligence and undo",
        "license_url": f"{SITE}/license",
        "distribution": {"uvx": {"package": f"kodine=={__version__}", "args": ["acp"]}},
    }


def client_packages():
    """Each client's own package, in the form that finds `kodine` on PATH."""
    files = {}
    for name in ("claude-code", "codex", "gemini", "opencode"):
        client = find_client(name)
        server = build_entry(Request(client, "project", REPO, "kodine", {}), {})
        if name == "codex":
            server["required"] = True
        package = package_files(name, server, ["kodine", "hook", name])
        if name == "opencode":
            package["opencode.json"] = json.dumps({"mcp": {"kodine": server}}, indent=2) + "\n"
        files |= {f"manifests/plugins/{name}/{path}": text for path, text in package.items()}
    return files


def cell(text):
    return " ".join(str(text).split()).replace("|", "\\|")


def tool_reference(tools):
    lines = []
    for tool in tools:
        keys = ", ".join(f"`{key}`" for key in (tool.key, *tool.other_keys, *tool.aliases))
        lines += [f"### {tool.name}", "", f"{tool.description} (Rules: {keys}.)", ""]
        schema = tool.input_schema()
        for name, field in schema.get("properties", {}).items():
            kind = " or ".join(field.get("enum", [field["type"]]))
            kind += ", required" * (name in schema.get("required", ()))
            lines.append(f"- `{name}` ({kind}): {field['description']}")
        lines.append("")
    return "\n".join(lines)


def setting_rows(node, definitions, key):
    if node.get("description") and key:
        default = f"`{json.dumps(node['default'])}`" if node.get("default") is not None else ""
        yield f"| `{key}` | {default} | {cell(node['description'])} |"
    for form in node.get("anyOf", node.get("oneOf", [node])):
        form = definitions[form["$ref"].rpartition("/")[2]] if "$ref" in form else form
        for name, field in form.get("properties", {}).items():
            yield from setting_rows(field, definitions, f"{key}.{name}".lstrip("."))
        if isinstance(entries := form.get("additionalProperties"), dict):
            yield from setting_rows(entries, definitions, f"{key}.NAME")
        if "items" in form:
            yield from setting_rows(form["items"], definitions, f"{key}[]")


def setting_reference():
    schema = Settings.model_json_schema(schema_generator=DescribingSchema)
    rows = dict.fromkeys(setting_rows(schema, schema["$defs"], ""))
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows, ""])


def with_generated_end(page, text):
    marker = "<!-- The rest is written by scripts/generate.py. -->\n"
    return (REPO / page).read_text().partition(marker)[0] + marker + "\n" + text.rstrip() + "\n"


def generated_files():
    manifests = {
        "manifests/config.schema.json": config_schema(),
        "manifests/server.json": registry_entry(),
        "manifests/mcpb/manifest.json": bundle_manifest(),
        "manifests/acp/kodine/agent.json": agent_entry(),
    }
    pages = {
        "docs/tools.md": tool_reference(anyio.run(built_in_tools)),
        "docs/configuration.md": setting_reference(),
    }
    files = {name: json.dumps(value, indent=2) + "\n" for name, value in manifests.items()}
    files |= client_packages()
    return files | {page: with_generated_end(page, text) for page, text in pages.items()}


if __name__ == "__main__":
    for name, text in generated_files().items():
        (REPO / name).parent.mkdir(parents=True, exist_ok=True)
        (REPO / name).write_text(text)
