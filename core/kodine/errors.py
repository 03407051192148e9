"""Expected failures. Each message names the cause and the next step."""


class KodineError(Exception):
    """A failure whose message is fit to show as it is."""


class ConfigError(KodineError):
    """Configuration or usage that cannot be followed."""


class ToolError(KodineError):
    """A tool call that failed in a way that the model can act on."""


class UsageError(ToolError):
    """A call to a tool that does not exist, or with arguments that it does not take."""


class UnansweredError(KodineError):
    """A question that reached no person, which is not the same as a refusal."""


class DismissedError(UnansweredError):
    """A question that was closed with no answer, by the user or by a client that has none."""


class StoreError(KodineError):
    """Saved data that cannot be read or written."""


class ModelError(KodineError):
    """A model request that failed for good."""


class NoModelError(ModelError):
    """No model is configured, or its provider has no credentials."""


class ContextOverflowError(ModelError):
    """The request does not fit the model's context window."""
