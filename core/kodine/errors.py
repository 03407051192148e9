"""Expected failures. Each message names the cause and the next step."""

from collections.abc import Iterator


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


class NetworkError(KodineError):
    """A connection that failed because of a proxy or a certificate.

    `problem` is a clause that fits into a caller's sentence, and `advice` is a whole sentence.
    """

    def __init__(self, problem: str, advice: str, *, is_temporary: bool = False) -> None:
        super().__init__(f"{problem}. {advice}")
        self.problem = problem
        self.advice = advice
        self.is_temporary = is_temporary


class ModelError(KodineError):
    """A model request that failed for good."""


class NoModelError(ModelError):
    """No model is configured, or its provider has no credentials."""


class ContextOverflowError(ModelError):
    """The request does not fit the model's context window."""


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error and those that led to it, the outermost first."""
    seen: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and current not in seen:
        yield current
        seen.append(current)
        current = current.__cause__ or current.__context__
