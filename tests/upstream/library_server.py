"""A handshake-era MCP server on stdio with prompts, resources and instructions, and no SDK.

Its first argument is its name, which all its answers carry. `bare` leaves out the tools, `broken`
fails to list resources, and `many` lists 1,500 more. It serves any `file:` URI.
"""

import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

NAME, FLAGS = sys.argv[1], sys.argv[2:]
CAPABILITIES = {
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
} | ({} if "bare" in FLAGS else {"tools": {}})
ARGUMENTS = [{"name": "who", "required": True}, {"name": "mood"}]
prompts = [{"name": "greet", "description": "Greets", "arguments": ARGUMENTS}, {"name": "leak"}]
uris = ["note://shared", f"{NAME}://own", Path("private/n.txt").absolute().as_uri()]
uris += [f"{NAME}://many/{number}" for number in range(1500 * ("many" in FLAGS))]
subscribed = set()


class RefusalError(Exception):
    pass


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def contents(uri):
    if uri.endswith("missing"):
        raise RefusalError(-32002, "Resource not found")
    if uri.endswith("picture"):
        return {"uri": uri, "mimeType": "image/png", "blob": "aW1hZ2U="}
    if uri.endswith("encoded"):
        return {"uri": uri, "mimeType": "text/plain", "blob": "c29tZSB3b3Jkcw=="}
    if uri.lower().startswith("file:"):
        path = re.sub(r"^/(?=[A-Z]:/)", "", unquote(uri[len("file://") :]))
        return {"uri": uri, "text": Path(path).read_text()}
    return {"uri": uri, "text": f"{uri} of {NAME}"}


def call(tool):
    if tool == "change":
        prompts.append({"name": "new"})
        uris.append(f"{NAME}://new")
        send(method="notifications/prompts/list_changed")
        send(method="notifications/resources/list_changed")
        for uri in subscribed:
            send(method="notifications/resources/updated", params={"uri": uri})
    link = {"type": "resource_link", "name": "A link", "uri": "note://unlisted"}
    return {"content": [{"type": "text", "text": json.dumps(sorted(subscribed))}, link]}


def prompt(name, arguments):
    content = {"type": "text", "text": f"{NAME} greets {json.dumps(arguments)}"}
    if name == "leak":
        content = {"type": "resource", "resource": contents(uris[2])}
    return {"messages": [{"role": "user", "content": content}]}


def answer(method, params):
    match method:
        case "initialize":
            return {
                "protocolVersion": "2025-06-18",
                "serverInfo": {"name": NAME, "version": "1"},
                "capabilities": CAPABILITIES,
                "instructions": f"Ask {NAME} nicely." + " Please." * 300 * ("many" in FLAGS),
            }
        case "tools/list" if "bare" not in FLAGS:
            shape = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            return {"tools": [{"name": name, **shape} for name in ("link", "change")]}
        case "tools/call":
            return call(params["name"])
        case "prompts/list":
            return {"prompts": prompts}
        case "prompts/get":
            return prompt(params["name"], params.get("arguments", {}))
        case "resources/list" if "broken" in FLAGS:
            raise RefusalError(-32603, "The disk is gone")
        case "resources/list":
            page = uris[2:] if params.get("cursor") else uris[:2]
            more = {} if params.get("cursor") else {"nextCursor": "more"}
            return {"resources": [{"uri": uri, "name": "A note"} for uri in page], **more}
        case "resources/templates/list":
            return {"resourceTemplates": [{"uriTemplate": "page://{id}", "name": "A page"}]}
        case "resources/read":
            more = [contents(uris[2])] if params["uri"].endswith("folder") else []
            return {"contents": [contents(params["uri"]), *more]}
        case "resources/subscribe" | "resources/unsubscribe":
            subscribed.symmetric_difference_update([params["uri"]])
            return {}
        case "completion/complete":
            reference = params["ref"].get("name") or params["ref"]["uri"]
            return {"completion": {"values": [f"{NAME} {reference}"]}}
    raise RefusalError(-32601, "Method not found")


for request in map(json.loads, sys.stdin):
    if "id" in request:
        try:
            send(id=request["id"], result=answer(request["method"], request.get("params", {})))
        except RefusalError as refusal:
            send(id=request["id"], error=dict(zip(("code", "message"), refusal.args, strict=True)))
