"""`go test`, whose stream of JSON events is counted as it passes, and shown as plain text."""

import json
import os
import re
from pathlib import Path
from typing import Any

from kodine.tools.shell.runners.base import ReportingRunner, Request, Runner
from kodine.tools.shell.runners.console import for_matching, lines
from kodine.tools.shell.runners.tally import Failure, Tally

_MAX_EVENT_BYTES = 1 << 20
_KEPT_CHARACTERS = 4000
_PLACE = re.compile(r"^\s+(?:\S*/)?(\w[\w.-]*_test\.go):(\d+)", re.MULTILINE)


class GoTest(ReportingRunner):
    def __init__(self, request: Request, *words: str) -> None:
        super().__init__(request, *words)
        self._tally = Tally()
        self._partial = b""
        self._running: dict[tuple[str, str], str] = {}
        """What each unfinished test has printed."""
        self._children: dict[tuple[str, str], bool] = {}
        """For each test with subtests, whether one of them failed."""
        module = re.search(r"^module\s+\"?([^\s\"]+)", request.text_of("go.mod"), re.MULTILINE)
        self._module = module[1] if module else ""

    def shown(self, chunk: bytes) -> bytes:
        *whole, self._partial = (self._partial + chunk).split(b"\n")
        if len(self._partial) > (_MAX_EVENT_BYTES if chunk else 0):
            whole, self._partial = [*whole, self._partial], b""
        return b"".join(map(self._read_event, whole))

    def tally(self, reports: Path, console: str) -> Tally:
        for key in list(self._running):
            # A panic, os.Exit or the time limit ended these.
            if key not in self._children:
                self._tally.fail(self._failure(key, self._running[key] or "It did not finish."))
        if re.search(r"\[(build|setup) failed\]", console):
            causes = lines(r"\S+\.go:\d+:\d+: .*", for_matching(console))
            self._tally.errors += (cause[0].strip() for cause in causes)
        return self._tally

    def _read_event(self, line: bytes) -> bytes:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            return line + b"\n"
        text = str(event.get("Output", ""))
        if text.startswith("=== "):
            return b""
        self._note(event, text)
        return text.encode(errors="replace")

    def _note(self, event: dict[str, Any], text: str) -> None:
        action, package, test = (str(event.get(k, "")) for k in ("Action", "Package", "Test"))
        key = package, test
        if not test:
            if action in ("pass", "skip"):
                self._tally.count()
        elif action == "run":
            self._running[key] = ""
            self._children.update((up, self._children.get(up, False)) for up in self._above(key))
        elif action == "output" and key in self._running:
            if not text.lstrip().startswith("--- "):
                self._running[key] = (self._running[key] + text)[:_KEPT_CHARACTERS]
        elif action in ("pass", "fail", "skip"):
            printed, child_failed = self._running.pop(key, ""), self._children.pop(key, None)
            if action == "fail":
                self._children.update(dict.fromkeys(self._above(key), True))
                if not child_failed:
                    self._tally.fail(self._failure(key, printed))
            elif child_failed is None and not self._ran_no_subtest(test):
                self._tally.count(passed=action == "pass", skipped=action == "skip")

    def _above(self, key: tuple[str, str]) -> list[tuple[str, str]]:
        parts = key[1].split("/")
        parents = ((key[0], "/".join(parts[:end])) for end in range(1, len(parts)))
        return [parent for parent in parents if parent in self._running]

    def _ran_no_subtest(self, test: str) -> bool:
        """A filter for `TestA/missing` still runs `TestA`, and reports it as passed."""
        return "-run=" in self.command and test.count("/") < self.request.target.count("/")

    def _failure(self, key: tuple[str, str], printed: str) -> Failure:
        message = printed.partition("\ngoroutine ")[0].strip()
        if (place := _PLACE.search(printed)) is None:
            return Failure(key[1], message)
        folder = key[0].removeprefix(self._module).strip("/")
        return Failure(key[1], message, os.path.join(folder, place[1]), int(place[2]))


def detect(request: Request) -> Runner | None:
    if not any((up / "go.mod").is_file() for up in request.folders_up()):
        return None
    if not request.has("go.mod") and not any(request.cwd.glob("*.go")):
        return None
    selection = _selection(request)
    # A cached result would hide a change to anything that Go does not track.
    runner = GoTest(request, "go", "test", "-json", "-count=1", *selection)
    runner.spellings = (" ".join(["go", "test", *selection]),)
    return runner


def _selection(request: Request) -> list[str]:
    target = request.target
    if target.endswith(".go") and request.has(target):
        target = os.path.dirname(target) or "."
    if target.endswith("...") or target.startswith(".") or os.path.isdir(request.cwd / target):
        is_local = os.path.isdir(request.cwd / target.removesuffix("..."))
        local = is_local and not target.startswith((".", "/"))
        return [f"./{target or '...'}" if local else target]
    return [f"-run={target}", "./..."]
