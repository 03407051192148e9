"""The scripted model in the other wire formats. Each takes the same `respond` function."""

import json

from support.scripted_model import ScriptedModel, chunk, pieces


def _named_event(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


class OpenRouterServer(ScriptedModel):
    def events(self, request, reply, made):
        for event in super().events(request, reply, made):
            if event == "[DONE]":
                yield event
                continue
            delta = event["choices"][0]["delta"] if event["choices"] else {}
            if thought := delta.pop("reasoning_content", None):
                delta |= {"reasoning": thought, "reasoning_details": [self._detail(text=thought)]}
            for call in delta.get("tool_calls", ()):
                call.pop("extra_content", None)
            if "usage" in event:
                event["usage"]["cost"] = 0.25
            elif event["choices"][0]["finish_reason"] and reply.signature:
                yield chunk({"reasoning_details": [self._detail(signature=reply.signature)]})
            yield {"provider": "Anthropic", **event}

    def _detail(self, **fields):
        return {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, **fields}


class ResponsesServer(ScriptedModel):
    route = "/v1/responses"

    def events(self, request, reply, made):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "output": []}
        response |= {"model": request["model"], "status": "in_progress"}
        yield {"type": "response.created", "response": response}
        if reply.reasoning:
            item = {"type": "reasoning", "id": f"rs_{next(self._ids)}", "summary": []}
            part = {"type": "summary_text", "text": ""}
            place = {"item_id": item["id"], "summary_index": 0}
            yield {"type": "response.output_item.added", "item": item}
            yield {"type": "response.reasoning_summary_part.added", "part": part, **place}
            for piece in pieces(reply.reasoning):
                yield {"type": "response.reasoning_summary_text.delta", "delta": piece, **place}
            done = {"summary": [part | {"text": reply.reasoning}]}
            done["encrypted_content"] = reply.signature
            yield {"type": "response.output_item.done", "item": item | done}
        place = {"item_id": f"msg_{next(self._ids)}", "content_index": 0}
        for piece in pieces(reply.text):
            yield {"type": "response.output_text.delta", "delta": piece, **place}
        if reply.stall:
            reply.stall.wait()
        for name, arguments, call_id in reply.calls:
            item = {"type": "function_call", "id": f"fc_{next(self._ids)}", "call_id": call_id}
            item |= {"name": name, "arguments": ""}
            yield {"type": "response.output_item.added", "item": item}
            for piece in pieces(arguments):
                delta = {"item_id": item["id"], "delta": piece}
                yield {"type": "response.function_call_arguments.delta", **delta}
            yield {"type": "response.output_item.done", "item": item | {"arguments": arguments}}
        if reply.cut:
            return
        usage = {"input_tokens": reply.prompt_tokens, "output_tokens": made}
        usage["input_tokens_details"] = {"cached_tokens": reply.cached_tokens}
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}
        details = {"reason": reason[reply.finish]} if reply.finish in reason else None
        status = "incomplete" if details else "completed"
        ended = {"status": status, "usage": usage, "incomplete_details": details}
        yield {"type": f"response.{status}", "response": response | ended}

    def frame(self, request, event):
        return _named_event({"output_index": 0, "sequence_number": 0, **event})


class AnthropicServer(ScriptedModel):
    route = "/v1/messages"

    def events(self, request, reply, made):
        usage = {"input_tokens": reply.prompt_tokens - reply.cached_tokens, "output_tokens": 0}
        usage["cache_read_input_tokens"] = reply.cached_tokens
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request["model"], "usage": usage}
        yield {"type": "message_start", "message": message}
        if reply.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(reply.reasoning)]
            deltas.append({"type": "signature_delta", "signature": reply.signature or "unsigned"})
            yield from self._block(0, {"type": "thinking", "thinking": "", "signature": ""}, deltas)
        if reply.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
            yield from self._block(1, {"type": "text", "text": ""}, deltas)
        if reply.stall:
            reply.stall.wait()
        for index, (name, arguments, call_id) in enumerate(reply.calls, 2):
            block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments)]
            yield from self._block(index, block, deltas)
        if reply.cut:
            return
        labels = {"length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
        ended = {"stop_reason": labels.get(reply.finish, "end_turn")}
        yield {"type": "message_delta", "delta": ended, "usage": {"output_tokens": made}}
        yield {"type": "message_stop"}

    def _block(self, index, block, deltas):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}

    def frame(self, request, event):
        return _named_event(event)


class GeminiServer(ScriptedModel):
    base_path = ""
    route = ":streamGenerateContent"

    def look_up(self, path, body):
        limit = {"inputTokenLimit": self.context_window}
        models = [{"name": f"models/{name}", **limit} for name in self.models]
        return {"models": models} if path == "/v1beta/models" else None

    def events(self, request, reply, made):
        yield from (self._parts({"text": p, "thought": True}) for p in pieces(reply.reasoning))
        yield from (self._parts({"text": piece}) for piece in pieces(reply.text))
        if reply.stall:
            reply.stall.wait()
        for index, (name, arguments, call_id) in enumerate(reply.calls):
            call = {"name": name, "args": json.loads(arguments or "{}"), "id": call_id or None}
            signature = reply.signature if index == 0 else None
            yield self._parts({"functionCall": call, "thoughtSignature": signature})
        if reply.cut:
            return
        label = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(reply.finish, "STOP")
        usage = {"promptTokenCount": reply.prompt_tokens, "candidatesTokenCount": made}
        usage["cachedContentTokenCount"] = reply.cached_tokens
        yield {"candidates": [{"finishReason": label}], "usageMetadata": usage}

    def _parts(self, part):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}}]}

    def frame(self, request, event):
        return f"data: {json.dumps(event)}\r\n\r\n"


class OllamaServer(ScriptedModel):
    """A model can call tools unless its name says `no-tools`."""

    base_path = ""
    route = "/api/chat"
    content_type = "application/x-ndjson"
    parameters = ""

    def look_up(self, path, body):
        if path == "/api/tags":
            return {"models": [{"name": name} for name in self.models]}
        if path != "/api/show" or body["model"] not in self.models:
            return None
        able = [] if "no-tools" in body["model"] else ["tools", "vision", "thinking"]
        facts = {"general.architecture": "llama"}
        facts["llama.context_length"] = self.context_window or 131_072
        return {"capabilities": able, "model_info": facts, "parameters": self.parameters}

    def events(self, request, reply, made):
        yield from ({"message": {"thinking": piece}} for piece in pieces(reply.reasoning))
        yield from ({"message": {"content": piece}} for piece in pieces(reply.text))
        if reply.stall:
            reply.stall.wait()
        for name, arguments, call_id in reply.calls:
            function = {"name": name, "arguments": json.loads(arguments or "{}")}
            yield {"message": {"tool_calls": [{"id": call_id, "function": function}]}}
        if not reply.cut:
            counts = {"prompt_eval_count": reply.prompt_tokens, "eval_count": made}
            reason = "length" if reply.finish == "length" else "stop"
            yield {"done": True, "done_reason": reason, **counts}

    def frame(self, request, event):
        return json.dumps(event, ensure_ascii=False) + "\n"
