"""A handshake-era MCP server on stdio, with no SDK so that it starts at once.

It notes its start and each call in the file that its first argument names.
"""

import json
import os
import queue
import subprocess
import sys
import threading

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
READS = {"annotations": {"readOnlyHint": True}}
ECHO_INPUT = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "count": {"anyOf": [{"type": "integer"}]}},
    "required": ["text"],
}
FORM = {"type": "object", "properties": {"colour": {"type": "string", "enum": ["red", "blue"]}}}
TOOLS = {
    "search": {**READS, "inputSchema": ECHO_INPUT, "outputSchema": {"type": "object"}},
    "store": {"title": "Store it", "annotations": {"idempotentHint": True}},
    **dict.fromkeys(("media", "long", "hang", "ask", "grow", "file", "a.b", "a_b"), READS),
    "x" * 70: READS,
}
writing, answers = threading.Lock(), queue.SimpleQueue()


def note(line):
    with open(sys.argv[1], "a") as log:
        print(line, file=log)


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def call(request_id, params):
    name, arguments = params["name"], params.get("arguments", {})
    note(f"call {name}")
    result = text(f"{name} {json.dumps(arguments)}") | {"structuredContent": arguments}
    if name == "hang":
        step = {"progress": 2, "total": 5, "message": "Step two"}
        send(method="notifications/progress", params=step | params["_meta"])
        return
    if name == "media":
        image = {"type": "image", "mimeType": "image/png", "data": PIXEL}
        result = {"content": [image, {"type": "audio", "mimeType": "audio/wav", "data": "c291"}]}
    elif name == "long":
        result = text("start \udcff\n" + "line\n" * 100_000 + "end")
    elif name == "ask":
        form = {"message": "Which colour?", "requestedSchema": FORM}
        send(id="question", method="elicitation/create", params=form)
        result = text(json.dumps(answers.get()))
    elif name == "grow":
        TOOLS["grown"] = READS
        send(method="notifications/tools/list_changed")
    send(id=request_id, result=result)


def listing(cursor):
    tools = [
        {"name": name, "description": f"About {name}", "inputSchema": {"type": "object"}, **fields}
        for name, fields in TOOLS.items()
    ]
    return {"tools": tools[3:]} if cursor else {"tools": tools[:3], "nextCursor": "more"}


def main():
    helper = subprocess.Popen(
        [sys.executable, "-IS", "-c", "import time; time.sleep(300)"], stdin=subprocess.DEVNULL
    )
    note(f"start {os.getpid()} {helper.pid}")
    print("A banner that is not JSON", flush=True)
    for message in map(json.loads, sys.stdin):
        method, params = message.get("method"), message.get("params", {})
        if method == "initialize":
            about = {"serverInfo": {"name": "small", "version": "1"}, "capabilities": {"tools": {}}}
            send(id=message["id"], result=about | {"protocolVersion": "2025-06-18"})
        elif method == "tools/list":
            send(id=message["id"], result=listing(params.get("cursor")))
        elif method == "tools/call":
            threading.Thread(target=call, args=(message["id"], params), daemon=True).start()
        elif method == "notifications/cancelled":
            note("cancelled")
        elif method is None:
            answers.put(message["result"])


main()
