"""A language server for a toy language, in which `def NAME` defines and `BAD` is an error.

Its argument picks a behaviour. It appends its id, then each message that it gets, to `$LOG`.
With `both`, it answers requests, and also publishes each `LATE!` of a file that holds `LATE`.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

MODE = sys.argv[1]
texts = {}


def log(entry):
    with open(os.environ["LOG"], "a") as file:
        file.write(json.dumps(entry) + "\n")


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.flush()


def units(text):
    return len(text.encode("utf-16-le")) // 2


def find(pattern, uri):
    for number, line in enumerate(texts[uri].splitlines()):
        for match in re.finditer(pattern, line):
            start, end = ({"line": number, "character": units(line[:at])} for at in match.span())
            yield match[0], {"start": start, "end": end}


def problems(uri):
    return [{"range": at, "message": "bad\n word", "code": 7} for _, at in find("BAD", uri)]


def places(prefix, parameters):
    at = parameters["position"]
    for word, span in find(r"\w+", parameters["textDocument"]["uri"]):
        if span["start"] == at:
            pattern = rf"{prefix}\b{word}\b"
            return [{"uri": uri, "range": r} for uri in texts for _, r in find(pattern, uri)]
    return None


def answer(method, parameters):
    uri = parameters.get("textDocument", {}).get("uri")
    match method:
        case "initialize":
            return {"capabilities": {"diagnosticProvider": None if MODE == "push" else {}}}
        case "initialized":
            edit = {"changes": {Path("a.toy").absolute().as_uri(): []}}
            send(id="edit", method="workspace/applyEdit", params={"edit": edit})
            items = [{"section": "toy.level"}]
            send(id="settings", method="workspace/configuration", params={"items": items})
        case "textDocument/didOpen" | "textDocument/didChange":
            texts[uri] = parameters.get("contentChanges", [parameters["textDocument"]])[0]["text"]
            if MODE == "push":
                for found in ([], problems(uri)):
                    report = {"uri": uri, "diagnostics": found}
                    send(method="textDocument/publishDiagnostics", params=report)
            if MODE == "both" and "LATE" in texts[uri]:
                found = [{"range": at, "message": "late"} for _, at in find("LATE!", uri)]
                report = {"uri": uri, "diagnostics": found}
                send(method="textDocument/publishDiagnostics", params=report)
        case "textDocument/didClose":
            del texts[uri]
        case "textDocument/diagnostic":
            return {"items": problems(uri)}
        case "textDocument/documentSymbol":
            defined = find(r"(?<=def )\w+", uri)
            return [{"name": n, "kind": 12, "range": r, "selectionRange": r} for n, r in defined]
        case "textDocument/definition":
            return places("(?<=def )", parameters)
        case "textDocument/references":
            return places("", parameters)
    return None


log({"arguments": sys.argv[2:]})
in_python = [sys.executable, "-c", "import time; time.sleep(60)"]
sleep = in_python if os.name == "nt" else ["sleep", "60"]
child = subprocess.Popen(sleep, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
log({"pids": [os.getpid(), child.pid]})
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    log(message)
    is_request = "id" in message and "method" in message
    if is_request and message["method"] != "initialize":
        if MODE == "crash":
            sys.exit("out of luck")
        if MODE == "noise":
            sys.stdout.buffer.write(b"Content-Length: 2\r\n\r\n{]\n")
            sys.stdout.flush()
        if MODE == "shapeless":
            send(id=message["id"], result=[3])
        if MODE in ("slow", "noise", "shapeless"):
            continue
    result = answer(message.get("method"), message.get("params") or {})
    if is_request:
        send(id=message["id"], result=result)
