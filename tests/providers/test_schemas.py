import json
import random

import pytest

from kodine.providers.messages import ToolSchema
from kodine.providers.schemas import clean_schema

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
DEFINITIONS = {"Text": TEXT, "Tree": {"properties": {"child": {"$ref": "#/$defs/Tree"}}}}


def shape(kind, **more):
    properties = {"kind": {"const": kind}, **more}
    return {"type": "object", "properties": properties, "required": list(properties)}


def cleaned(schema, unions):
    whole = {"$defs": DEFINITIONS, "properties": {"value": schema}}
    return clean_schema(whole, unions=unions)["properties"]["value"]


@pytest.mark.parametrize("unions", [True, False])
@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"$ref": "#/$defs/Text", "description": "D"}, TEXT | {"description": "D"}),
        ({"allOf": [{"$ref": "#/$defs/Text"}], "title": "T"}, TEXT),
        ({"anyOf": [NUMBER, {"type": "null"}], "default": None}, NUMBER),
        ({"type": ["string", "null"], "enum": ["a", None]}, TEXT | {"enum": ["a"]}),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, TEXT | {"enum": ["a", "b"]}),
        (NUMBER | {"exclusiveMinimum": 0, "maximum": 9}, NUMBER | {"maximum": 9}),
        (
            {"$ref": "#/$defs/Tree"},
            {"type": "object", "properties": {"child": {"type": "object"}}},
        ),
        (
            {"properties": {"title": TEXT, "$ref": TEXT}, "required": ["title", "gone"]},
            {"type": "object", "properties": {"title": TEXT, "$ref": TEXT}, "required": ["title"]},
        ),
    ],
)
def test_for_every_provider(schema, expected, unions):
    assert cleaned(schema, unions) == expected


@pytest.mark.parametrize(
    ("schema", "with_unions", "without"),
    [
        ({"type": ["integer", "string"]}, {"anyOf": [NUMBER, TEXT]}, NUMBER),
        ({"enum": [1, 2]}, NUMBER | {"enum": [1, 2]}, NUMBER | {"description": "One of: 1, 2."}),
        ({"type": "array"}, {"type": "array", "items": {}}, {"type": "array", "items": TEXT}),
        ({"$ref": "#/$defs/Missing"}, {}, TEXT),
        (True, {}, TEXT),
    ],
)
def test_by_provider(schema, with_unions, without):
    assert (cleaned(schema, True), cleaned(schema, False)) == (with_unions, without)


@pytest.mark.parametrize("unions", [True, False])
def test_a_union_at_the_top_becomes_one_object(unions):
    schema = {"oneOf": [shape("round", radius=NUMBER), shape("square", side=NUMBER)]}
    assert clean_schema(schema, unions=unions) == {
        "type": "object",
        "properties": {
            "kind": TEXT | {"enum": ["round", "square"]},
            "radius": NUMBER,
            "side": NUMBER,
        },
        "required": ["kind"],
    }


def test_references_cannot_blow_a_schema_up():
    levels = {
        str(n): {"properties": {side: {"$ref": f"#/$defs/{n + 1}"} for side in "ab"}}
        for n in range(40)
    }
    assert (
        len(json.dumps(clean_schema({"$defs": levels, "$ref": "#/$defs/0"}, unions=True))) < 20_000
    )


def odd_schema(draw, depth):
    """A schema with keywords that are well formed, misplaced or of the wrong type."""
    junk = [
        None,
        True,
        0,
        -1,
        1.5,
        "",
        "any",
        "string",
        "array",
        "object",
        [],
        {},
        [1, {}],
        ["a"] * 2,
    ]
    if depth == 0 or draw.random() < 0.15:
        return draw.choice([*junk, TEXT, NUMBER])

    def inner():
        return odd_schema(draw, depth - 1)

    makers = {
        "properties": lambda: {name: inner() for name in draw.sample(["a", "$b", "c d"], 2)},
        "$ref": lambda: draw.choice(["#", "#/properties/a", "#/gone", "other.json"]),
        **dict.fromkeys(["items", "additionalProperties"], inner),
        **dict.fromkeys(["anyOf", "oneOf", "allOf"], lambda: [inner(), inner()]),
    }
    plain = ["type", "enum", "const", "required", "description", "default", "minimum", "minItems"]
    keywords = draw.sample([*makers, *plain, "properties", "type"], 4)
    return {
        key: makers[key]() if key in makers and draw.random() < 0.9 else draw.choice(junk)
        for key in keywords
    }


@pytest.mark.anyio
async def test_every_strict_server_takes_any_schema_once_it_is_cleaned(serve, wire):
    draw = random.Random(19)
    drawn = (odd_schema(draw, 3) for _ in range(40))
    schemas = [schema for schema in drawn if isinstance(schema, dict)]
    served = serve(wire, "Done.")
    await served.ask(tools=[ToolSchema(f"t{n}", "Odd.", s) for n, s in enumerate(schemas)])
    assert len(served.server.requests) == 1
