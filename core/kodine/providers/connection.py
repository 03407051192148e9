"""One model on one server: the settings that it takes, and what it has been seen to refuse."""

import re
from dataclasses import replace

from kodine.events import EventSink, Notice
from kodine.network.certificates import missing_certificates
from kodine.providers.client import Client
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import AssistantMessage, Message, ModelRequest
from kodine.providers.retries import with_retries
from kodine.providers.sampling import default_temperature

UNSEEN_IMAGE = "[An image was left out, because this model cannot see images.]"

_SAMPLING = ("temperature", "top_p")
_REFUSAL = r"support|deprecated|not allowed|only|cannot|may not|unknown|unrecognized"
_BLIND = (
    r"image input is not supported|support (image input|images|vision)|not a multimodal"
    r"|unknown variant .image_url|image_url is only supported"
)


class Connection:
    def __init__(self, endpoint: Endpoint, name: str, client: Client, *, may_cut: bool) -> None:
        """`may_cut` is for a server that silently shortens long prompts."""
        self._endpoint = endpoint
        self._name = name
        self._client = client
        self._may_cut = may_cut
        self._refused: set[str] = set()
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

    async def _retried(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        return await with_retries(
            lambda: self._attempt(request, emit),
            self._endpoint,
            request.model,
            emit,
            request.patience,
        )

    async def _attempt(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        while True:
            sent = await self._acceptable(request, emit)
            try:
                return await self._client.stream(sent, emit)
            except RequestFailure as failure:
                blamed = _blamed_settings(failure, sent)
                if not blamed:
                    raise
                self._refused |= blamed

    async def _acceptable(self, request: ModelRequest, emit: EventSink) -> ModelRequest:
        """The request with its default temperature, less the settings that the model refuses."""
        chosen = {*_sampling_settings(request), *request.options}
        if _has_images(request):
            chosen.add("images")
        # A default temperature of 0 would leave a chosen top_p with no effect.
        if request.temperature is None and request.top_p is None:
            request = replace(request, temperature=default_temperature(self._name))
        refused = self._refused | self._client.unsupported(request)
        for setting in sorted(refused & chosen):
            text = f"{request.model} does not take {setting} here, so that was left out."
            await self._warn(setting, text, emit)
        if "images" in refused & chosen:
            request = replace(request, messages=list(map(_without_images, request.messages)))
        return replace(
            request,
            temperature=None if "temperature" in refused else request.temperature,
            top_p=None if "top_p" in refused else request.top_p,
            options={key: value for key, value in request.options.items() if key not in refused},
        )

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


def _sampling_settings(request: ModelRequest) -> set[str]:
    return {name for name in _SAMPLING if getattr(request, name) is not None}


def _has_images(request: ModelRequest) -> bool:
    return any(not isinstance(m, AssistantMessage) and m.images for m in request.messages)


def _without_images(message: Message) -> Message:
    if isinstance(message, AssistantMessage) or not message.images:
        return message
    return replace(message, text=f"{message.text}\n\n{UNSEEN_IMAGE}".lstrip(), images=())


def _blamed_settings(failure: RequestFailure, sent: ModelRequest) -> set[str]:
    """Models refuse sampling settings and images before any table knows of them."""
    detail = failure.detail.lower()
    if re.search(_BLIND, detail) and _has_images(sent):
        return {"images"}
    if failure.kind != "rejected" or not re.search(_REFUSAL, detail):
        return set()
    return {name for name in _sampling_settings(sent) if name in detail}
