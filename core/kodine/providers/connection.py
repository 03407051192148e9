"""One model on one server: the settings that it takes, and what it has been seen to refuse."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from kodine.errors import ModelError
from kodine.events import Event, EventSink, Notice, ReasoningDelta, TextDelta
from kodine.network.certificates import missing_certificates
from kodine.providers.client import Client
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import MOST_TOOLS, AssistantMessage, ModelRequest
from kodine.providers.recovery.changes import (
    MODEL_KINDS,
    Change,
    ChangeKind,
    Changes,
    stored_changes,
    subjects,
    to_stored,
)
from kodine.providers.recovery.preparing import MOST_NAMES_SHOWN, PreparedRequest, prepare
from kodine.providers.recovery.refusals import SAMPLING_SETTINGS, lacks_tools, needs_responses_api
from kodine.providers.recovery.search import Cure, Recovery
from kodine.providers.retries import with_retries
from kodine.providers.sampling import default_temperature
from kodine.workspace.text import shorten, some

_LONGEST_QUOTE = 160
# How the notice of a cure goes on after "so it was sent again". The braces take the items' names.
_CURES: dict[ChangeKind, str] = {
    "reasoning": "without the reasoning of earlier replies",
    "smaller image": "with a smaller copy of the image in {}",
    "image": "without the image in {}",
    "plain schema": "with a plainer schema for {}",
    "tool": "without {}",
    "calls": "with earlier calls of {} as plain text",
    "text": "without the text of {}",
}
_DEMAND_NOTICES = {
    "no levels": "takes no level of effort, so it thinks as much as it sees fit",
    "no reasoning": (
        "cannot both reason and call tools over chat completions, so its reasoning is off. "
        "The Responses API allows both"
    ),
    "no summary": "refuses to show its reasoning, so none is asked for",
}


class _Accepted(Exception):
    """Ends a trial at the first word of its reply."""


class Connection:
    """Sends requests to one model, with the changes that its service has been seen to need."""

    def __init__(self, endpoint: Endpoint, name: str, client: Client, *, may_cut: bool) -> None:
        """`may_cut` is for a server that silently shortens long prompts."""
        self._endpoint = endpoint
        self._name = name
        self._client = client
        self._may_cut = may_cut
        self._learnt: Changes = frozenset()
        if endpoint.api == "chat" and endpoint.service in ("openai", "azure"):
            self._learnt = frozenset({Change("tool limit", str(MOST_TOOLS))})
        self._warned: set[str] = set()

    async def reply(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        if warning := self._client.warning:
            await self._warn("model", warning, emit)
        # Over HTTPS the request itself reports this.
        if self._endpoint.url.startswith("http:") and (missing := missing_certificates()):
            await self._warn("certificates", str(missing), emit)
        reply = await self._retried(request, emit)
        if request.text_only and reply.calls and request.tools and not reply.text.strip():
            # The server ignores tool_choice, so it is not shown the tools at all.
            reply = await self._retried(replace(request, tools=()), emit)
        if self._may_cut:
            await self._warn_if_cut(request, reply, emit)
        return replace(reply, calls=()) if request.text_only else reply

    async def prepare(self, request: ModelRequest, changes: Changes) -> PreparedRequest:
        """The request with its default temperature, less all that the model refuses."""
        chosen = {name for name in SAMPLING_SETTINGS if getattr(request, name) is not None}
        for key, value in request.options.items():
            chosen |= {key, f"{key}={value}"}
        # A default temperature of 0 would leave a chosen top_p with no effect.
        if request.temperature is None and request.top_p is None:
            request = replace(request, temperature=default_temperature(self._name))
        unsupported = {Change("setting", name) for name in self._client.unsupported(request)}
        is_gemini = self._endpoint.api == "google" or "gemini" in self._name.lower()
        prepared = await prepare(request, changes | unsupported, is_gemini=is_gemini)
        for name in sorted(subjects(prepared.changes, "setting") & chosen):
            text = f"{request.model} does not take {name} here, so that was left out."
            prepared.notices[name] = text
        for demand in sorted(prepared.request.demands & _DEMAND_NOTICES.keys()):
            prepared.notices[demand] = f"{request.model} {_DEMAND_NOTICES[demand]}."
        return replace(prepared, changes=changes)

    async def send(
        self, prepared: PreparedRequest, cure: Cure | None, emit: EventSink
    ) -> AssistantMessage:
        """Makes one attempt. Nothing is kept or said of its changes until it is accepted."""
        is_accepted = False

        async def accept() -> None:
            nonlocal is_accepted
            if not is_accepted:
                is_accepted = True
                await self._keep(prepared, cure, emit)

        async def accept_and_emit(event: Event) -> None:
            await accept()
            await emit(event)

        try:
            reply = await self._client.stream(prepared.request, accept_and_emit)
        except RequestFailure as failure:
            if needs_responses_api(failure, prepared.request):
                raise _responses_api_error(self._endpoint, prepared.request.model) from None
            if lacks_tools(failure):
                failure.advice = "Choose a model that can call tools."
            raise
        await accept()
        reply = prepared.spelling.from_model(reply)
        return replace(reply, changes=to_stored(cure.changes)) if cure else reply

    async def try_out(self, prepared: PreparedRequest) -> None:
        """Raises `RequestFailure` unless the service begins to answer."""

        async def stop(event: Event) -> None:
            if isinstance(event, TextDelta | ReasoningDelta):
                raise _Accepted

        with suppress(_Accepted):
            await self._client.stream(prepared.request, stop)

    async def _retried(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        known = self._learnt | stored_changes(request.messages, request.model)
        attempt = partial(Recovery(self, request, known).reply, emit)
        return await with_retries(attempt, self._endpoint, request.model, emit, request.patience)

    async def _keep(self, prepared: PreparedRequest, cure: Cure | None, emit: EventSink) -> None:
        """Remembers what an accepted request has shown of the model, and tells the user."""
        conversation = prepared.request.conversation
        if cure:
            self._learnt |= {change for change in cure.changes if change.kind in MODEL_KINDS}
            if text := self._cure_notice(cure, prepared.request.model):
                await emit(Notice(text))
            # That notice has named these.
            named = cure.suspects.labels("tool", cure.changes)
            self._warned |= {f"{conversation} tool {name}" for name in named}
        for subject, text in prepared.notices.items():
            await self._warn(f"{conversation} {subject}", text, emit)

    def _cure_notice(self, cure: Cure, model: str) -> str | None:
        ways = [
            words.format(some(cure.suspects.labels(kind, cure.changes), MOST_NAMES_SHOWN))
            for kind, words in _CURES.items()
            if subjects(cure.changes, kind)
        ]
        if not ways:
            return None
        quote = shorten(self._endpoint.quotable(cure.words), _LONGEST_QUOTE).rstrip(".")
        return f"{model} refused the request ({quote}), so it was sent again {' and '.join(ways)}."

    async def _warn_if_cut(
        self, request: ModelRequest, reply: AssistantMessage, emit: EventSink
    ) -> None:
        characters = len(request.system) + sum(len(message.text) for message in request.messages)
        characters += sum(len(f"{tool.description}{tool.parameters}") for tool in request.tools)
        expected, read = characters // 4, reply.usage.input_tokens
        if expected > 2048 and 0 < read < expected * 0.6:
            await self._warn(
                "cut prompt",
                f"{request.model} read only {read:,} of about {expected:,} prompt tokens: Ollama "
                "cut the rest to fit its context. Start it with a larger OLLAMA_CONTEXT_LENGTH, or "
                "let Kodine use its own API, which can set num_ctx.",
                emit,
            )

    async def _warn(self, subject: str, text: str, emit: EventSink) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            await emit(Notice(text))


def _responses_api_error(endpoint: Endpoint, model: str) -> ModelError:
    step = f'Set provider.{endpoint.provider}.api to "responses"'
    if endpoint.service == "azure":
        step = "Give only the resource's address, with no API version, so that Responses is used"
    return ModelError(
        f"{model} cannot call tools over chat completions. {step}, or choose another model."
    )
