"""An MCP server on stdio with the tools in a JSON file. A call answers with what it was given."""

import json
import sys
from pathlib import Path


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}, "prompts": {}},
            "serverInfo": {"name": "listing", "version": "1"},
            "instructions": "Mind the quota.",
        }
    if method == "tools/list":
        return {"tools": json.loads(Path(sys.argv[1]).read_text())}
    if method == "tools/call":
        given = f" with {json.dumps(params['arguments'])}" if params.get("arguments") else ""
        return {"content": [{"type": "text", "text": f"Ran {params['name']}{given}"}]}
    if method == "prompts/list":
        topic = {"name": "topic", "required": True}
        return {"prompts": [{"name": "triage", "description": "Sort it", "arguments": [topic]}]}
    if method == "prompts/get":
        content = {"type": "text", "text": f"Triage {params['arguments']['topic']}."}
        return {"messages": [{"role": "user", "content": content}]}
    return None


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = answer(request["method"], request.get("params"))
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = unknown if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
