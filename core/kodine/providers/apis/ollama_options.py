"""An agent's options as the fields of a request to Ollama's own route."""

from typing import Any

from kodine.providers.apis.reasoning_summary import SUMMARY_OPTION, summary_wish
from kodine.providers.discovery import OllamaModel
from kodine.providers.messages import ModelRequest

# Any other option belongs in `options`.
_TOP_LEVEL_OPTIONS = ("think", "keep_alive", "format")


class OllamaOptions:
    def __init__(self, model: OllamaModel, window: int) -> None:
        self._model = model
        self._window = window

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        needs = {"reasoningEffort": "thinking", "images": "vision"}
        lacking = (name for name, capability in needs.items() if not self._model.can(capability))
        return frozenset({"textVerbosity", *lacking})

    def fields(self, request: ModelRequest) -> dict[str, Any]:
        extra = dict(request.options)
        body = {name: extra.pop(name) for name in _TOP_LEVEL_OPTIONS if name in extra}
        if effort := extra.pop("reasoningEffort", None):
            # Older releases take a level for only a few models.
            level = True if "no levels" in request.demands else effort
            body.setdefault("think", effort != "none" and level)
        extra.pop(SUMMARY_OPTION, None)
        if summary_wish(request) and "thinking" in (self._model.capabilities or ()):
            body.setdefault("think", True)
        options = {
            "num_ctx": self._window,
            "num_predict": extra.pop("maxOutputTokens", None),
            "temperature": request.temperature,
            "top_p": request.top_p,
            **extra,
        }
        return body | {
            "options": {key: value for key, value in options.items() if value is not None},
        }
