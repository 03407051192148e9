"""The scripted model in the other wire formats. Each takes the same `respond` function."""

import json
import re
from dataclasses import replace

from support.scripted_model import Failure, ScriptedModel, chunk, pieces
from support.strict import claude, dialects, gateways, gemini, ollama, openai, shapes


def _named_event(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _model_in(path):
    return re.search(r"([^/]+):\w+$", path)[1]


class MistralServer(ScriptedModel):
    rules = dialects.MISTRAL
    error_body = staticmethod(dialects.mistral_error_body)

    def new_call_id(self, name):
        return f"call{next(self._ids):05}"

    def events(self, sent, reply, made):
        """Reasoning comes as a part of the content (`MistralThinkChunk` in pydantic-ai)."""
        for piece in pieces(reply.reasoning):
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": piece}]}
            yield chunk({"content": [thought]})
        yield from super().events(sent, replace(reply, reasoning=""), made)


class DeepSeekServer(ScriptedModel):
    """A reply with calls always has reasoning, as in thinking mode."""

    rules = dialects.DEEPSEEK

    def events(self, sent, reply, made):
        if reply.calls and not reply.reasoning:
            reply = replace(reply, reasoning="A tool will help.")
        return super().events(sent, reply, made)


class KimiServer(DeepSeekServer):
    rules = dialects.KIMI

    def new_call_id(self, name):
        return f"functions.{name}:{next(self._ids)}"


class OpenRouterServer(ScriptedModel):
    """Passes on what Claude or Gemini refuses. Any other model has OpenAI's rules."""

    def refusal(self, sent):
        if "claude" in sent.model:
            body = gateways.chat_to_messages(sent.body)
            return claude.RULES.first_refusal(replace(sent, body=body))
        if "gemini" in sent.model:
            body = gateways.chat_to_gemini(sent.body)
            return gemini.RULES.first_refusal(replace(sent, body=body))
        return super().refusal(sent)

    def failure(self, sent, refusal):
        """The body is as in can1357/oh-my-pi#3399 and OpenRouterTeam/ai-sdk-provider#418."""
        name, maker = "OpenAI", openai
        if "claude" in sent.model:
            name, maker = "Anthropic", claude
        elif "gemini" in sent.model:
            name, maker = "Google AI Studio", gemini
        metadata = {"raw": json.dumps(maker.error_body(refusal)), "provider_name": name}
        error = {"message": "Provider returned error", "code": refusal.status, "metadata": metadata}
        return Failure(refusal.status, {"error": error})

    def signs(self, sent, reply):
        if "claude" in sent.model:
            return bool(reply.reasoning) or claude.thinks(replace(sent, body={}))
        return bool(reply.calls) and gemini.signs(sent)

    def conversation(self, sent):
        return claude.conversation(gateways.chat_to_messages(sent.body))

    def events(self, sent, reply, made):
        maker = "google-gemini-v1" if "gemini" in sent.model else "anthropic-claude-v1"
        detail = {"type": "reasoning.text", "format": maker, "index": 0}
        signed = detail | {"signature": reply.signature}
        if "gemini" in sent.model:
            signed = detail | {"type": "reasoning.encrypted", "data": reply.signature}
            signed["id"] = reply.calls[0][2] if reply.calls else None
        for event in super().events(sent, reply, made):
            if event == "[DONE]":
                yield event
                continue
            delta = event["choices"][0]["delta"] if event["choices"] else {}
            if thought := delta.pop("reasoning_content", None):
                delta |= {"reasoning": thought, "reasoning_details": [detail | {"text": thought}]}
            for call in delta.get("tool_calls", ()):
                call.pop("extra_content", None)
            if "usage" in event:
                event["usage"]["cost"] = 0.25
            elif event["choices"][0]["finish_reason"] and reply.signature:
                yield chunk({"reasoning_details": [signed]})
            yield {"provider": "Anthropic", **event}


class ResponsesServer(ScriptedModel):
    routes = ("/responses",)
    rules = openai.RESPONSES

    def read(self, body):
        return shapes.from_responses(body)

    def signs(self, sent, reply):
        is_asked = "reasoning.encrypted_content" in sent.body.get("include", ())
        return is_asked and (bool(reply.reasoning) or openai.reasons(sent))

    def events(self, sent, reply, made):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "output": []}
        response |= {"model": sent.model, "status": "in_progress"}
        yield {"type": "response.created", "response": response}
        if reply.reasoning or reply.signature:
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
    """Also serves Claude on Vertex AI, where the model's name is in the path."""

    routes = ("/v1/messages", ":streamRawPredict")
    rules = claude.RULES
    error_body = staticmethod(claude.error_body)

    def model_name(self, path, body):
        return body.get("model") or _model_in(path)

    def read(self, body):
        return shapes.from_messages(body)

    def signs(self, sent, reply):
        return bool(reply.reasoning) or claude.thinks(sent)

    def conversation(self, sent):
        return claude.conversation(sent.body)

    def events(self, sent, reply, made):
        usage = {"input_tokens": reply.prompt_tokens - reply.cached_tokens, "output_tokens": 0}
        usage["cache_read_input_tokens"] = reply.cached_tokens
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        message |= {"model": sent.model, "usage": usage}
        if stale := list(claude.stale_blocks(sent)):
            dropped = {"type": "thinking_dropped", "reason": "prefix_binding_mismatch"}
            message["input_transformations"] = [dropped | {"path": path} for path in stale]
        yield {"type": "message_start", "message": message}
        if reply.signature:
            deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(reply.reasoning)]
            deltas.append({"type": "signature_delta", "signature": reply.signature})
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
    routes = (":streamGenerateContent",)
    rules = gemini.RULES
    error_body = staticmethod(gemini.error_body)

    def model_name(self, path, body):
        return _model_in(path)

    def read(self, body):
        return shapes.from_gemini(body)

    def signs(self, sent, reply):
        return bool(reply.calls) and gemini.signs(sent)

    def look_up(self, path, body):
        limit = {"inputTokenLimit": self.context_window}
        models = [{"name": f"models/{name}", **limit} for name in self.models]
        return {"models": models} if path == "/v1beta/models" else None

    def events(self, sent, reply, made):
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
    routes = ("/api/chat",)
    content_type = "application/x-ndjson"
    rules = ollama.RULES
    error_body = staticmethod(ollama.error_body)
    parameters = ""

    def read(self, body):
        return shapes.from_ollama(body)

    def look_up(self, path, body):
        if path == "/api/tags":
            return {"models": [{"name": name} for name in self.models]}
        if path != "/api/show" or body["model"] not in self.models:
            return None
        able = [] if "no-tools" in body["model"] else ["tools", "vision", "thinking"]
        facts = {"general.architecture": "llama"}
        facts["llama.context_length"] = self.context_window or 131_072
        return {"capabilities": able, "model_info": facts, "parameters": self.parameters}

    def events(self, sent, reply, made):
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
