"""Images and MCP tools that some model service refuses as they are."""

from support.pictures import picture

_TEXT = {"type": "string"}

ODD_TOOL_NAMES = ("plain", "get.item", "files/list", "größe", "a b", "-dash", "long_name_" * 8)
ODD_ARGUMENT_NAMES = ("id", "$top", "filter[id]", "user name", "2fa", "año", "x-api", "a" * 70)
ODD_SERVER_NAMES = ("1password", "my.server", "files")

ODD_SCHEMAS = (
    {},
    {"properties": {"list": {"type": "array"}}},
    {"properties": {"pair": {"type": "array", "prefixItems": [_TEXT, _TEXT]}}},
    {"properties": {"pair": {"type": "array", "items": [_TEXT, _TEXT]}}},
    {"properties": {"either": {"type": ["string", "array", "null"]}}},
    {"properties": {"old": {"type": "string", "required": True}}},
    {"properties": {"old": {"type": "number", "minimum": 0, "exclusiveMinimum": True}}},
    {"properties": {"anything": True}},
    {"properties": {"misnamed": {"type": "int"}}},
    {"properties": {"level": {"enum": [1, 2, None]}}},
    {"properties": {"nested": {"type": "object", "properties": {"$skip": _TEXT}}}},
    {"anyOf": [{"properties": {"a": _TEXT}}, {"properties": {"b": _TEXT}}]},
    {"allOf": [{"properties": {"a": _TEXT}}], "not": {"required": ["b"]}},
    {
        "properties": {"tree": {"$ref": "#/$defs/Tree"}},
        "$defs": {"Tree": {"properties": {"left": {"$ref": "#/$defs/Tree"}}}},
    },
)

WHOLE_IMAGES = {
    "small": lambda colour: picture(colour=colour),
    "tall": lambda colour: picture((20, 8500), colour),
    "wide": lambda colour: picture((2400, 8), colour),
    "gif": lambda colour: picture(colour=colour, kind="GIF"),
    "jpeg": lambda colour: picture(colour=colour, kind="JPEG"),
}
"""Each is passed off as a PNG, and must reach a model that can see."""

BROKEN_IMAGES = {
    "cut": lambda colour: picture((64, 64), colour)[:60],
    "no image": lambda colour: f"This is no image of {colour}.".encode(),
}


def odd_tools(random, count):
    """Tools as a server lists them. Descriptions tell them apart, whatever they are renamed to."""
    tools = []
    for number, name in enumerate(random.sample(ODD_TOOL_NAMES, count)):
        schema = {"type": "object", "properties": {}} | random.choice(ODD_SCHEMAS)
        wanted = {random.choice(ODD_ARGUMENT_NAMES): _TEXT | {"description": "The value."}}
        schema["properties"] = wanted | schema["properties"]
        tools.append({"name": name, "description": f"Odd tool {number}.", "inputSchema": schema})
    return tools


def plain_tools(count):
    schema = {"type": "object", "properties": {}}
    return [{"name": f"report_{n}", "description": "", "inputSchema": schema} for n in range(count)]
