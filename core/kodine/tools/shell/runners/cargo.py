"""Cargo, whose stable releases report only on the console."""

import re
from pathlib import Path

from kodine.tools.shell.runners.base import ReportingRunner, Request, Runner
from kodine.tools.shell.runners.console import for_matching, read_cargo
from kodine.tools.shell.runners.tally import Tally

_TARGET_OPTIONS = {
    "tests": "--test",
    "src/bin": "--bin",
    "examples": "--example",
    "benches": "--bench",
}


class Cargo(ReportingRunner):
    def tally(self, reports: Path, console: str) -> Tally:
        tally = Tally()
        read_cargo(for_matching(console), tally)
        return tally


def detect(request: Request) -> Runner | None:
    if not request.has("Cargo.toml"):
        return None
    selection = _selection(request.target.removeprefix("./"))
    runner = Cargo(request, "cargo", "test", *selection, "--no-fail-fast")
    runner.spellings = (" ".join(["cargo", "test", *selection]),)
    return runner


def _selection(target: str) -> list[str]:
    if file := re.fullmatch(rf"({'|'.join(_TARGET_OPTIONS)})/([\w-]+)(?:/main)?\.rs", target):
        return [_TARGET_OPTIONS[file[1]], file[2]]
    if target in ("src/lib.rs", "src/main.rs"):
        return ["--lib" if target == "src/lib.rs" else "--bins"]
    if module := re.fullmatch(r"src/(.+?)(?:/mod)?\.rs", target):
        return [module[1].replace("/", "::") + "::"]
    return [target] * bool(target)
