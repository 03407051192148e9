"""What the rules of every service share.

A rule is a generator that gets a `Sent` and yields the service's words, or a `Refusal`, for each
fault. Its docstring names its source. `owner/repository#1` is a GitHub issue or pull request
that quotes the service, and `pydantic-ai` is the installed library, whose makers check its facts
against the live services. "Wording unverified" means that only the limit has a source.
"""

import base64
import io
import json
from dataclasses import dataclass, field, replace
from functools import lru_cache


@dataclass(frozen=True)
class Sent:
    """A request as a service sees it."""

    body: dict
    model: str
    headers: dict = field(default_factory=dict)
    signed: dict = field(default_factory=dict)
    """Each signature that the server gave out, with the conversations that it was made in."""


@dataclass(frozen=True)
class Refusal:
    message: str
    status: int = 400
    code: str | None = None
    param: str | None = None
    rule: str = ""


class Rules(list):
    """A service's rules, in the order in which they are checked."""

    def add(self, rule):
        self.append(rule)
        return rule

    def first_refusal(self, sent):
        for rule in self:
            for found in rule(sent):
                refusal = found if isinstance(found, Refusal) else Refusal(found)
                return replace(refusal, rule=rule.__name__)
        return None


@dataclass(frozen=True)
class Picture:
    """What an image's data really holds."""

    media_type: str
    longest_side: int


def decoded(data):
    """Takes both base64 alphabets, since Google's SDK writes the URL-safe one."""
    return base64.urlsafe_b64decode(data + "==")


@lru_cache(maxsize=256)
def picture(data):
    """None if the base64 text is not a whole image."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(decoded(data))) as image:
            image.load()
            return Picture(image.get_format_mimetype(), max(image.size))
    except (OSError, ValueError, SyntaxError):
        return None


def split_data_url(url):
    """The media type and the base64 data."""
    head, _, data = url.partition(",")
    return head.removeprefix("data:").removesuffix(";base64"), data


def parts_of(content):
    """A message's content as a list of parts, where it may also be text or missing."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []


def subschemas(schema, path=()):
    """A schema and every schema inside it, each with the keys that lead to it."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword in ("properties", "$defs", "definitions"):
        if isinstance(schema.get(keyword), dict):
            for name, inner in schema[keyword].items():
                yield from subschemas(inner, (*path, keyword, name))
    for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
        if isinstance(schema.get(keyword), list):
            for place, inner in enumerate(schema[keyword]):
                yield from subschemas(inner, (*path, keyword, str(place)))
    for keyword in ("items", "additionalProperties"):
        yield from subschemas(schema.get(keyword), (*path, keyword))


def is_json_schema(schema):
    """Whether the schema is valid under draft 2020-12."""
    return _is_json_schema(json.dumps(schema))


@lru_cache(maxsize=2048)
def _is_json_schema(text):
    from jsonschema import Draft202012Validator as Validator

    return Validator(Validator.META_SCHEMA).is_valid(json.loads(text))
