"""A scripted OpenAI-compatible chat-completions server.

    def respond(request):
        if request["messages"][-1]["role"] == "tool":
            return "It is in src/chat.py."
        return [("find_symbols", {"name": "ChatService"})]

    with ScriptedModel(respond) as model:
        ...  # point the client at model.base_url, then inspect model.requests

`respond` gets the request body and returns text, a list of (tool name, arguments), a `Reply`,
a `Failure` or a `Raw` stream. Arguments given as a str are sent as they are, so they can be
invalid JSON. It runs on one thread per connection and may block. If it raises, the client gets
HTTP 400 (which is not retried) and the error is raised again on exit.
Usage figures are characters / 4; `model.usage` lists those of each reply.

The server refuses what the real service refuses (see `support.strict`), without calling `respond`.
A refusal is raised on exit, even if the client recovered, unless `model.expect` named its rule.
"""

import base64
import itertools
import json
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.strict import openai, shapes
from support.strict.rules import Sent


@dataclass(frozen=True)
class Reply:
    text: str = ""
    reasoning: str = ""
    calls: Sequence = ()
    """Each is (name, arguments) or (name, arguments, id)."""
    finish: str | None = None
    """The chat-completions label. The default is `tool_calls` or `stop`."""
    prompt_tokens: int | None = None
    cached_tokens: int = 0
    signature: str | None = None
    """What the provider wants back with this reply. A model that signs makes one by itself."""
    stall: threading.Event | None = None
    """Waited on after the text is streamed."""
    cut: bool = False
    """Ends the stream cleanly, but before the event that closes the reply."""


@dataclass(frozen=True)
class Failure:
    status: int
    body: object = "scripted failure"
    """Text becomes the message of an error object."""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Events sent as they are. `HANG_UP` among them drops the connection."""

    events: Sequence


HANG_UP = object()


def in_turn(*answers):
    """A `respond` that gives each answer once, then repeats the last."""
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda request: next(remaining)


def pieces(text, size=16):
    return (text[start : start + size] for start in range(0, len(text), size))


def chunk(delta, finish=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class ScriptedModel:
    """Subclasses speak other wire formats."""

    base_path = "/v1"
    routes = ("/chat/completions",)
    """How the path of a request for a reply ends."""
    content_type = "text/event-stream"
    rules = openai.CHAT
    error_body = staticmethod(openai.error_body)

    def __init__(self, respond, models=("scripted",), context_window=None):
        self.respond, self.models, self.context_window = respond, models, context_window
        self.requests, self.headers, self.usage, self.errors = [], [], [], []
        self.lookups, self.paths = [], []
        self.accepted = []
        """The requests that no rule refused, in the shape of chat completions."""
        self.refusals, self.signed = [], {}
        self._expected = set()
        self._signatures = itertools.count(1)
        self._ids = itertools.count(1)

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.base_url = f"http://127.0.0.1:{self._server.server_port}{self.base_path}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self.errors:
            raise self.errors[0]
        unexpected = [refusal for refusal in self.refusals if refusal.rule not in self._expected]
        assert not unexpected, f"the service would refuse a request: {unexpected[0]}"

    def expect(self, *rules):
        """Names the rules that may refuse a request without failing the test."""
        self._expected.update(rules)

    @property
    def refused(self):
        """The name of the rule behind each refusal so far."""
        return [refusal.rule for refusal in self.refusals]

    def model_name(self, path, body):
        return body["model"]

    def read(self, body):
        """The request in the shape of chat completions."""
        return shapes.from_chat(body)

    def shown(self, sent):
        """The request as `respond` and `requests` get it."""
        return sent.body

    def refusal(self, sent):
        return self.rules.first_refusal(sent)

    def failure(self, sent, refusal):
        return Failure(refusal.status, self.error_body(refusal))

    def signs(self, sent, reply):
        """Whether the service would sign this reply."""
        return False

    def conversation(self, sent):
        """What a signature is bound to, if anything."""
        return

    def look_up(self, path, body):
        """Answers any request that is not for a reply. None is a 404, and a `Failure` is sent."""
        if path != "/v1/models":
            return None
        meta = {"meta": {"n_ctx": self.context_window}} if self.context_window else {}
        return {"object": "list", "data": [{"id": name, **meta} for name in self.models]}

    def receive(self, path, headers, body):
        """Answers a request for a reply with a `Failure` or a `Raw` stream."""
        sent = Sent(body, self.model_name(path.split("?")[0], body), headers, self.signed)
        shown = self.shown(sent)
        self.requests.append(shown)
        self.headers.append(headers)
        self.paths.append(path)
        if refusal := self.refusal(sent):
            self.refusals.append(refusal)
            return self.failure(sent, refusal)
        self.accepted.append(self.read(body) | {"model": sent.model})
        return self.answer(sent, self.respond(shown))

    def answer(self, sent, answer):
        if isinstance(answer, Failure | Raw):
            return answer
        if not isinstance(answer, Reply):
            answer = Reply(text=answer) if isinstance(answer, str) else Reply(calls=answer)
        calls = [self._call(*call) for call in answer.calls]
        read = answer.prompt_tokens or len(json.dumps(sent.body)) // 4
        made = max(1, len(answer.reasoning + answer.text + "".join(c[1] for c in calls)) // 4)
        usage = {"prompt_tokens": read, "completion_tokens": made, "total_tokens": read + made}
        self.usage.append(usage)
        finish = answer.finish or ("tool_calls" if calls else "stop")
        reply = replace(answer, calls=calls, finish=finish, prompt_tokens=read)
        return Raw(self.events(sent, self._with_signature(sent, reply), made))

    def _with_signature(self, sent, reply):
        if not reply.signature and self.signs(sent, reply):
            text = f"signature {self._server.server_port:05}-{next(self._signatures):05}"
            reply = replace(reply, signature=base64.b64encode(text.encode()).decode())
        if reply.signature:
            self.signed.setdefault(reply.signature, set()).add(self.conversation(sent))
        return reply

    def new_call_id(self, name):
        return f"call_{next(self._ids)}"

    def _call(self, name, arguments, call_id=None):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return name, text, self.new_call_id(name) if call_id is None else call_id

    def events(self, sent, reply, made):
        yield chunk({"role": "assistant", "content": ""})
        yield from (chunk({"reasoning_content": piece}) for piece in pieces(reply.reasoning))
        yield from (chunk({"content": piece}) for piece in pieces(reply.text))
        if reply.stall:
            reply.stall.wait()
        for index, (name, arguments, call_id) in enumerate(reply.calls):
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            if reply.signature and index == 0:
                call["extra_content"] = {"google": {"thought_signature": reply.signature}}
            yield chunk({"tool_calls": [{"index": index, **call}]})
            for piece in pieces(arguments):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        if reply.cut:
            return
        yield chunk({}, reply.finish)
        usage = {
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": made,
            "total_tokens": reply.prompt_tokens + made,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        }
        yield {"choices": [], "usage": usage}
        yield "[DONE]"

    def frame(self, request, event):
        if not isinstance(event, str):
            head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}
            event = json.dumps({**head, "model": request["model"], **event})
        return f"data: {event}\n\n"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # the client cancelled
            super().handle()

    def do_GET(self):
        self._look_up(None)

    def do_POST(self):
        model = self.server.model
        length = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionError("the client cancelled while it was sending")
        request = json.loads(data)
        if not self.path.split("?")[0].endswith(model.routes):
            self._look_up(request)
            return
        try:
            answer = model.receive(self.path, self._header_values(), request)
        except BaseException as error:  # pytest.fail is not an Exception
            model.errors.append(error)
            answer = Failure(400, f"script failed: {error!r}")
        if isinstance(answer, Failure):
            self._fail(answer)
        else:
            self._stream(request, answer.events)

    def _header_values(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def _look_up(self, body):
        path = self.path.split("?")[0]
        self.server.model.lookups.append((path, self._header_values()))
        found = self.server.model.look_up(path, body)
        if found is None:
            self._fail(Failure(404, f"no such path: {path}"))
        elif isinstance(found, Failure):
            self._fail(found)
        else:
            self._send_json(200, found, {})

    def _fail(self, failure):
        body = failure.body
        if isinstance(body, str):
            body = {"error": {"message": body}}
        self._send_json(failure.status, body, failure.headers)

    def _send_json(self, status, body, headers):
        data = json.dumps(body).encode()
        self._start(status, "application/json", {"Content-Length": len(data), **headers})
        self.wfile.write(data)

    def _start(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, request, events):
        model = self.server.model
        self._start(200, model.content_type, {"Transfer-Encoding": "chunked"})
        for event in events:
            if event is HANG_UP:
                self.close_connection = True
                return
            data = model.frame(request, event)
            data = data.encode() if isinstance(data, str) else data
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
