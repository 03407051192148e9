"""A scripted model that Kodine is configured to use, and conversations with it in this process."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import pytest

from kodine.agent.mentions import Prompt
from kodine.agent.prompting import shipped
from kodine.config.options import ConfigOptions
from kodine.events import Notice, Origin, innermost
from kodine.host import open_host
from kodine_cli.headless import Choice, open_session
from support.command import configure
from support.scripted_model import ScriptedModel, in_turn
from support.services import APIS, KEY
from support.strict.rules import parts_of

MODELS = ("kodine-large", "kodine-swift")
HIDDEN_ANSWERS = {"title": "A title", "summary": "A summary", "compaction": "Condensed"}


def system_of(request):
    return request["messages"][0]["content"]


def is_from(request, agent):
    """Whether a built-in agent made the request."""
    return system_of(request).startswith(shipped(agent).partition("\n")[0])


def tools_of(request):
    return {tool["function"]["name"]: tool["function"] for tool in request.get("tools", ())}


def results_of(request):
    results = (message for message in request["messages"] if message["role"] == "tool")
    return [text_of(message).removeprefix("Error: ") for message in results]


def text_of(message):
    """Some APIs put images in a result, and this leaves them out."""
    return "\n\n".join(part["text"] for part in parts_of(message["content"]) if "text" in part)


def last_of(request):
    return request["messages"][-1]["content"]


def assert_well_formed(request):
    """Every call has one result, straight after its reply, and no message is empty."""
    waiting = []
    for message in request["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            continue
        assert waiting == []
        waiting = [call["id"] for call in message.get("tool_calls", ())]
        assert message.get("content") or waiting
    assert waiting == []


class Stage(ScriptedModel):
    """The hidden agents get stock answers, unless `hidden` says otherwise."""

    api = "chat"

    def __init__(self):
        super().__init__(self._route)
        self.script, self.hidden, self.turns = in_turn("Done."), {}, []

    def plays(self, *answers):
        self.script = in_turn(*answers)

    def provider(self, **model_settings):
        """The configuration entry that leads here, with these settings for each model."""
        models = {name: dict(model_settings) for name in MODELS}
        return {"options": {"baseURL": self.base_url, "apiKey": KEY}, "models": models}

    def configure(self, window=200_000, **settings):
        provider = self.provider(limit={"context": window})
        base = {"model": "kodine/kodine-large", "provider": {"kodine": provider}}
        return configure(base | settings)

    def expect_trials(self):
        """After a scripted refusal Kodine tries requests with parts left out, reasoning too."""
        self.expect("thinking_stale", "reasoning_missing", "reasoning_empty", "signature_missing")

    def skip_on(self, *apis, reason):
        if self.api in apis:
            pytest.skip(f"{self.api}: {reason}")

    def skip_unless_on(self, *apis, reason):
        if self.api not in apis:
            pytest.skip(f"{self.api}: {reason}")

    def asked(self, agent):
        return [request for request in self.requests if is_from(request, agent)]

    def _route(self, request):
        assert_well_formed(request)
        for agent, answer in HIDDEN_ANSWERS.items():
            if is_from(request, agent):
                return self.hidden.get(agent, lambda request, answer=answer: answer)(request)
        self.turns.append(request)
        return self.script(request)


class _StageOnAnotherApi(Stage):
    """The models are aliases of real ones, whose rules apply. Scripts see chat completions."""

    def __init__(self):
        super().__init__()
        self.models = APIS[self.api].models

    def provider(self, **model_settings):
        real_names = zip(MODELS, APIS[self.api].models, strict=True)
        models = {alias: {"id": name, **model_settings} for alias, name in real_names}
        return APIS[self.api].entry(self) | {"models": models}

    def look_up(self, path, body):
        """Ollama is asked about each model, and tests make up more than the usual two."""
        if body and "model" in body:
            self.models = (*self.models, body["model"])
        return super().look_up(path, body)

    def shown(self, sent):
        aliases = dict(zip(APIS[self.api].models, MODELS, strict=True))
        return self.read(sent.body) | {"model": aliases.get(sent.model, sent.model)}


def stage_on(api):
    """A stage that speaks one of `APIS`."""
    if api == "chat":
        return Stage()
    return type("Stage", (_StageOnAnotherApi, APIS[api].server), {"api": api})()


@dataclass
class Person:
    """Gives one answer to every approval."""

    says: str = "once"
    asked: list = field(default_factory=list)
    takes_questions: bool = True

    async def approve(self, request):
        self.asked.append(request)
        return self.says

    async def answer(self, call_id, questions):
        return [[question.options[-1]] for question in questions]


@dataclass
class Talk:
    session: object
    person: Person
    events: list

    async def say(self, text):
        return await self.session.prompt(Prompt(text))

    def of_kind(self, kind):
        return [event for event in map(innermost, self.events) if isinstance(event, kind)]

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.of_kind(Notice))


@asynccontextmanager
async def talking(root, says="once", on_event=None, **choice):
    person, events = Person(says), []

    async def emit(event):
        events.append(event)
        if on_event:
            on_event(event)

    async with open_host(ConfigOptions(root, is_root_fixed=False)) as host:
        ctx = await host.context(Origin("test"), host.new_caller(), person, emit)
        yield Talk(await open_session(host, Choice(**choice), ctx), person, events)
