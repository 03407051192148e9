"""The markdown file of a new agent: its name, its text, and writing it without replacing one."""

import json
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kodine.agent.prompting import shipped
from kodine.config.schema import Settings
from kodine.errors import KodineError, ModelError
from kodine.events import ignore_events
from kodine.permissions.keys import TOOL_NAMES, TOOLS_BY_KEY
from kodine.providers.messages import ModelRequest, UserMessage
from kodine.providers.models import Models
from kodine.workspace.text import printable

NAME = re.compile(r"(?!readme$)[a-z0-9][a-z0-9_-]{0,63}")

_FILLERS = ("a", "an", "the", "and", "for", "of", "to", "that", "in", "my", "our")


@dataclass(frozen=True)
class Draft:
    name: str
    prompt: str


def template(purpose: str) -> Draft:
    prompt = (
        f"You are an agent with one job:\n\n{purpose}\n\n"
        "Keep to that job. Read what you need before you act, and end with a short report of "
        "what you did and what you could not do."
    )
    return Draft(_as_name(purpose, most_words=3), prompt)


async def drafted(purpose: str, settings: Settings, model: str | None) -> Draft:
    """Raises ModelError if no model gives a usable draft."""
    models = Models()
    try:
        model = model or await models.default_model(settings)
        request = ModelRequest(model, shipped("create_agent"), [UserMessage(purpose)])
        text = (await models.reply(settings, request, ignore_events)).text
    finally:
        await models.aclose()
    with suppress(ValueError):
        match json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]:
            case {"name": str(name), "prompt": str(prompt)} if prompt.strip():
                return Draft(_as_name(name, most_words=5), prompt.strip())
    raise ModelError(f"{model} did not answer with a name and a prompt.")


def file_text(purpose: str, mode: str, granted: Collection[str], prompt: str) -> str:
    # Nothing is set to allow, which would lift the user's own rules, such as a deny on a folder.
    # The list keeps out tools that have no key here, such as those of MCP servers.
    names = (name for key in granted for name in (key, *TOOLS_BY_KEY[key]))
    tools = dict.fromkeys(name for name in names if name in TOOL_NAMES or name == "doom_loop")
    fields = [f"description: {_quoted(purpose)}", f"mode: {mode}", f"tools: [{', '.join(tools)}]"]
    rules = [f"  {key}: deny" for key in TOOLS_BY_KEY if key not in granted]
    front = "\n".join(fields + (["permission:", *rules] if rules else []))
    body = printable(prompt.replace("\r\n", "\n"))
    return f"---\n{front}\n---\n\n{body}\n"


def write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
    except OSError as error:
        raise KodineError(
            f"{path} was not written: {error.strerror}. Choose another --name or --scope."
        ) from error


def _as_name(text: str, most_words: int) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    words = [word for word in re.findall(r"[a-z0-9]+", plain) if word not in _FILLERS]
    name = "-".join(words[:most_words])[:48].strip("-")
    return name if NAME.fullmatch(name) else "helper"


def _quoted(purpose: str) -> str:
    """One YAML string, in which `{env:...}` and `{file:...}` are no longer references."""
    text = re.sub(r"\{(?=(env|file):)", "{ ", printable(" ".join(purpose.split())))
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted)
