"""A turn whose last message must be JSON that fits a schema."""

import json
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from markdown_it import MarkdownIt
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from kodine.agent.mentions import Attachment, Prompt
from kodine.agent.session import Session
from kodine.agent.turn_values import Outcome
from kodine.errors import ModelError, UsageError
from kodine.events import EventSink, Notice
from kodine.workspace.text import shorten

MAX_SCHEMA_BYTES = 200_000
MAX_CORRECTIONS = 2
_MAX_PROBLEMS = 5
_INSTRUCTION = (
    "A program reads your last message. Do the work first. Then answer with one JSON value that "
    "fits this JSON Schema, and with no other text."
)


class MisfitError(ModelError):
    """An answer that is not JSON, or that does not fit the schema."""


class OutputSchema:
    """A checked JSON Schema. It reads no other file and never uses the network."""

    def __init__(self, path: Path) -> None:
        """Raises UsageError for a file that is not a usable schema."""
        try:
            self.contents = _read_schema(path)
            dialect = validator_for(self.contents, default=Draft202012Validator)
            dialect.check_schema(self.contents)
            _check_references(self.contents, dialect)
        except OSError as error:
            raise UsageError(f"The schema {path} cannot be read: {error.strerror}.") from error
        except SchemaError as error:
            problem = f"at {error.json_path}, {shorten(error.message, 300)}"
            raise UsageError(f"{path} is not a valid JSON Schema: {problem}.") from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} cannot be used as a JSON Schema: {error}.") from error
        # Without a registry of its own, the validator would download a remote reference.
        self._validator = dialect(self.contents, registry=Registry())

    def parse(self, answer: str) -> Any:
        """The value in a model's answer. Raises MisfitError, which says what is wrong with it."""
        tokens = MarkdownIt().disable("inline").parse(answer)
        blocks = [token for token in tokens if token.type == "fence"]
        text = blocks[0].content if len(blocks) == 1 else answer
        try:
            value = _strict_json(text)
        except (ValueError, RecursionError) as error:
            raise MisfitError(f"it is not JSON ({error})") from error
        try:
            errors = list(islice(self._validator.iter_errors(value), _MAX_PROBLEMS))
        except (RecursionError, Unresolvable) as error:
            raise MisfitError("the schema's references could not be followed to an end") from error
        if errors:
            problems = (f"at {error.json_path}, {shorten(error.message, 300)}" for error in errors)
            raise MisfitError("; ".join(problems))
        return value

    async def prompt(self, session: Session, prompt: Prompt, emit: EventSink) -> Outcome:
        """Runs the turn, and sends a misfit back to the model. Raises MisfitError if none fits.

        If the turn ends with `done`, its text is the checked value as one line of JSON.
        """
        text = f"{_INSTRUCTION}\n{json.dumps(self.contents, ensure_ascii=False)}"
        attachments = (*prompt.attachments, Attachment("answer format", is_file=False, text=text))
        outcome = await session.prompt(replace(prompt, attachments=attachments))
        corrections = 0
        while outcome.stop == "done":
            try:
                return replace(outcome, text=json.dumps(self.parse(outcome.text)))
            except MisfitError as misfit:
                problem = str(misfit)
            if corrections == MAX_CORRECTIONS:
                raise MisfitError(
                    f"The answer does not fit the schema after {corrections + 1} tries: {problem}. "
                    "Simplify the schema, or choose another model."
                )
            corrections += 1
            await emit(Notice(f"The answer does not fit the schema, so it goes back: {problem}."))
            correction = (
                f"Your answer does not fit the schema: {problem}. Send only corrected JSON."
            )
            outcome = await session.prompt(Prompt(correction, is_typed=False))
        return outcome


def _read_schema(path: Path) -> Any:
    with path.open("rb") as stream:
        data = stream.read(MAX_SCHEMA_BYTES + 1)
    if len(data) > MAX_SCHEMA_BYTES:
        raise ValueError(f"it is over {MAX_SCHEMA_BYTES:,} bytes")
    contents = _strict_json(data)
    if not isinstance(contents, dict | bool):
        raise ValueError('write an object, such as {"type": "string"}')
    if isinstance(contents, dict) and not isinstance(contents.get("$schema", ""), str):
        raise ValueError("$schema must be a string")
    return contents


def _strict_json(text: str | bytes) -> Any:
    """Python reads NaN and Infinity, which are not JSON. Writing the value again finds them."""
    value = json.loads(text)
    json.dumps(value, allow_nan=False)
    return value


def _check_references(schema: Any, dialect: type[Validator]) -> None:
    """Raises ValueError for a reference that leads out of the schema, or nowhere."""
    specification = specification_with(dialect.META_SCHEMA["$schema"])
    root = specification.create_resource(schema)
    waiting = [(root, Registry[Any]().resolver_with_root(root))]
    seen = set[int]()
    while waiting:
        resource, resolver = waiting.pop()
        if not isinstance(resource.contents, dict) or id(resource.contents) in seen:
            continue
        seen.add(id(resource.contents))
        waiting += [(part, resolver.in_subresource(part)) for part in resource.subresources()]
        reference = resource.contents.get("$ref", resource.contents.get("$dynamicRef"))
        if not isinstance(reference, str):
            continue
        try:
            target = resolver.lookup(reference)
        except Unresolvable as error:
            raise ValueError(
                f"the reference {reference!r} names nothing in this file, and nothing is fetched. "
                "Copy that part into $defs"
            ) from error
        # A reference may lead under a key that the check of the whole schema passed over.
        dialect.check_schema(target.contents)
        waiting.append((specification.create_resource(target.contents), target.resolver))
