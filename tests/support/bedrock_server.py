"""The scripted model behind Amazon Bedrock's ConverseStream, with its binary event stream."""

import json
import re
import struct
import zlib
from dataclasses import replace
from urllib.parse import unquote

from support.scripted_model import Failure, ScriptedModel, pieces
from support.strict import bedrock, claude, gateways, shapes

_STRING_HEADER = 7


class BedrockServer(ScriptedModel):
    """A `Raw` event is `{"eventName": payload}`. A name that ends in `Exception` is an error."""

    base_path = ""
    routes = ("/converse-stream",)
    content_type = "application/vnd.amazon.eventstream"

    def look_up(self, path, body):
        return None

    def model_name(self, path, body):
        return unquote(re.search(r"/model/(.+)/converse-stream", path)[1])

    def read(self, body):
        return shapes.from_messages(gateways.converse_to_messages(body))

    def refusal(self, sent):
        refusal = bedrock.RULES.first_refusal(sent)
        if not refusal and "claude" in sent.model:
            refusal = claude.RULES.first_refusal(self._for_claude(sent))
            if refusal:
                message = f"The model returned the following errors: {refusal.message}"
                refusal = replace(refusal, message=message, status=400)
        return refusal

    def failure(self, sent, refusal):
        headers = {"x-amzn-errortype": "ValidationException"}
        return Failure(refusal.status, {"message": refusal.message}, headers)

    def signs(self, sent, reply):
        return bool(reply.reasoning) or claude.thinks(self._for_claude(sent))

    def conversation(self, sent):
        return claude.conversation(self._for_claude(sent).body)

    def _for_claude(self, sent):
        body = gateways.converse_to_messages(sent.body)
        headers = {"anthropic-beta": ",".join(body.get("anthropic_beta", ()))}
        return replace(sent, body=body, headers=headers)

    def events(self, sent, reply, made):
        yield {"messageStart": {"role": "assistant"}}
        if reply.reasoning or reply.signature:
            thoughts = [{"text": piece} for piece in pieces(reply.reasoning)] or [{"text": ""}]
            thoughts.append({"signature": reply.signature})
            yield from self._block(0, [{"reasoningContent": thought} for thought in thoughts])
        if reply.text:
            yield from self._block(1, [{"text": piece} for piece in pieces(reply.text)])
        if reply.stall:
            reply.stall.wait()
        for index, (name, arguments, call_id) in enumerate(reply.calls, 2):
            start = {"toolUse": {"toolUseId": call_id, "name": name}}
            yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
            yield from self._block(index, [{"toolUse": {"input": p}} for p in pieces(arguments)])
        if reply.cut:
            return
        labels = {"length": "max_tokens", "tool_calls": "tool_use"}
        labels["content_filter"] = "content_filtered"
        yield {"messageStop": {"stopReason": labels.get(reply.finish, "end_turn")}}
        usage = {
            "inputTokens": reply.prompt_tokens - reply.cached_tokens,
            "cacheReadInputTokens": reply.cached_tokens,
            "outputTokens": made,
            "totalTokens": reply.prompt_tokens + made,
        }
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}}

    def _block(self, index, deltas):
        for delta in deltas:
            yield {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}
        yield {"contentBlockStop": {"contentBlockIndex": index}}

    def frame(self, request, event):
        """One message, as `botocore.eventstream` reads it: lengths, headers, payload, checksums."""
        [(name, payload)] = event.items()
        kind = "exception" if name.endswith("Exception") else "event"
        fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
        headers = b""
        for key, value in fields.items():
            headers += struct.pack(">B", len(key)) + key.encode()
            headers += struct.pack(">BH", _STRING_HEADER, len(value)) + value.encode()
        data = json.dumps(payload).encode()
        lengths = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
        message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + data
        return message + struct.pack(">I", zlib.crc32(message))
