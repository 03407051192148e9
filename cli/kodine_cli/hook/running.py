"""Runs the hook as a process: reads the event, and gives the client exactly one answer.

Clients run a tool after nearly any failure of its hook. Every failure here therefore ends in an
answer that holds the tool back, or in exit code 2, which all of them take for a refusal.
"""

import argparse
import json
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any, NoReturn

from kodine.errors import KodineError, UsageError
from kodine.workspace.system.alarm import set_alarm
from kodine_cli.hook.clients import CLIENTS, Client

MAX_EVENT_BYTES = 32 << 20
TIME_LIMIT_SECONDS = 20
"""Well under the 60 s after which a client gives up on the hook, and goes on."""

_REFUSED = 2
_TOOL_EVENTS = {name for client in CLIENTS.values() for name in client.matchers()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"The hook's command line is wrong: {message}. See `kodine hook --help`.")


class HookRun:
    """One event and its answer. It keeps as much as it has learned, to word a failure with."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._client: Client | None = None
        self._event_name: object = None

    def answer(self, data: bytes) -> dict[str, Any] | None:
        """What to print for the event in `data`. None stands for no opinion."""
        from kodine_cli.hook.answering import Flags, answer_after, answer_before

        fields = _parse_event(data)
        self._event_name = fields.get("hook_event_name")
        self._client = next((CLIENTS[word] for word in self._arguments if word in CLIENTS), None)
        flags = Flags(**vars(_parser().parse_args(self._arguments)))
        client = CLIENTS[flags.client]
        if self._event_name is None and "tool_name" in fields:
            # An event written by hand, to try a rule, often has no name.
            has_run = "tool_response" in fields
            self._event_name = client.after_event if has_run else client.before_event
        if self._event_name == client.before_event:
            return answer_before(fields, client, flags)
        if self._event_name == client.after_event:
            return answer_after(fields, client, flags)
        if isinstance(self._event_name, str) and self._event_name not in _TOOL_EVENTS:
            # There is no call to hold back, and a refusal of `Stop` would never let a turn end.
            return None
        raise UsageError(
            f"The event is {str(self._event_name)[:80]!r}, but `kodine hook {flags.client}` is for "
            f"{client.before_event} and {client.after_event}. Mend the client's hook settings."
        )

    def answer_to_failure(self, cause: str) -> dict[str, Any] | None:
        """None if the client or the event is unknown, so that no answer would be understood."""
        if (client := self._client) is None:
            return None
        if self._event_name == client.after_event:
            return client.note(f"Kodine could not check this edit. {cause}")
        if self._event_name == client.before_event:
            return client.decision("deny", _cannot_judge(cause))
        return None


def run_hook(arguments: Sequence[str]) -> NoReturn:
    """Answers the event on stdin, and ends the process."""
    run, only_answer = HookRun(arguments), threading.RLock()

    def fail(cause: str) -> NoReturn:
        if answer := run.answer_to_failure(cause):
            end(answer)
        print(_cannot_judge(cause), file=sys.stderr, flush=True)
        os._exit(_REFUSED)

    def end(answer: dict[str, Any] | None) -> NoReturn:
        cancel_alarm()
        # Where the alarm has a thread of its own, only the first of the two may answer.
        only_answer.acquire()
        if answer is not None:
            print(json.dumps(answer), flush=True)
        # Nothing is left to close, and the client would wait for the interpreter's own clean-up.
        os._exit(0)

    cancel_alarm = set_alarm(
        TIME_LIMIT_SECONDS, lambda: fail(f"It took over {TIME_LIMIT_SECONDS} s.")
    )
    try:
        if sys.stdin.isatty():
            raise UsageError("It reads a client's hook event on stdin. See `kodine hook --help`.")
        end(run.answer(sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)))
    except KodineError as error:
        fail(str(error))
    except Exception as error:
        import traceback

        traceback.print_exc()
        fail(f"It met an internal error ({type(error).__name__}). The details are on its stderr.")


def _cannot_judge(cause: str) -> str:
    return f"Kodine could not judge this call, so it was not run. {cause}"


def _parser() -> _Parser:
    parser = _Parser(prog="kodine hook", add_help=False, allow_abbrev=False)
    parser.add_argument("client", choices=CLIENTS)
    for option in ("--root", "--config", "--agent"):
        parser.add_argument(option)
    parser.add_argument("--trust", action="store_true")
    return parser


def _parse_event(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_EVENT_BYTES:
        raise UsageError(f"The event is over {MAX_EVENT_BYTES >> 20} MB. Make a smaller call.")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The event on stdin is not JSON ({error}).") from error
    if not isinstance(fields, dict):
        raise UsageError("The event on stdin is not a JSON object.")
    return fields
